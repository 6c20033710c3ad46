"""A car at constant speed steers clear of a disc."""
speed = param("speed", 0.6)
turn = param("turn_rate", 1.1)

x = state("x", -1, 1)
y = state("y", -1, 1)
theta = angle("theta")
u = control("u", -turn, turn)

dynamics({x: speed * cos(theta), y: speed * sin(theta), theta: u})
avoid(hypot(x, y) - param("radius", 0.25), horizon = 1.0)
