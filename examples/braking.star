"""A car stops short of a barrier on a road of unknown slope (metres, seconds)."""
gap = state("gap", -10, 150)
speed = state("speed", 0, 40)
pedal = control("pedal", -8, 3)
slope = disturbance("slope", -1, 1)

dynamics({gap: -speed, speed: pedal + slope})
avoid(gap - 2, horizon = 6)
