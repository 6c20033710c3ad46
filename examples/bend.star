"""An unstable system slides down a curved valley, with an actuator whose strength varies along it."""
x = state("x", -1.5, 1.5)
y = state("y", -2, 2)
u = control("u")

height = y + x * x / 2  # above the valley's floor
strength = 2 + sin(2 * x)
slide = height - x
dynamics({x: slide, y: height / 4 - x - x * slide + strength * u})

# The cost is designed so that V = (x² + height²) / 2.
minimize(x * x + (strength * strength / 2 - 1 / 4) * height * height + u * u / 2, horizon = 12)
