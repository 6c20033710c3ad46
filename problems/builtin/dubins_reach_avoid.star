"""A car at constant speed drives into one disc without touching another."""
speed = param("speed", 1.0)
turn = param("turn_rate", 1.0)

x = state("x", -1.5, 1.5)
y = state("y", -1.5, 1.5)
theta = angle("theta")
u = control("u", -turn, turn)

dynamics({x: speed * cos(theta), y: speed * sin(theta), theta: u})
reach(
    hypot(x, y) - param("radius", 0.5),
    horizon = 1.0,
    obstacle = hypot(x + 0.7, y - 0.2) - param("obstacle_radius", 0.3),
)
