"""A puck on a turning dome is pushed to the top with a force of limited size in any direction."""
x = state("x", -2, 2)
y = state("y", -2, 2)
u = control("u")
v = control("v")
ball([u, v], 1.2)

slope = 2 / (1 + 4 * (x * x + y * y))
dynamics({x: slope * x - y + u, y: slope * y + x + v})
minimize((x * x + y * y) / 8 + (u * u + v * v) / 2, horizon = 20)
