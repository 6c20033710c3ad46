"""One model of a car's stopping distance for every road, from ice to dry asphalt (metres, seconds)."""
grip = param("grip", 0.8, range = (0.15, 0.9))
gap = state("gap", -10, 150)
speed = state("speed", 0, 30)
pedal = control("pedal", -1, 0.3)

dynamics({gap: -speed, speed: 9.81 * grip * pedal})
avoid(gap - 2, horizon = 8)
