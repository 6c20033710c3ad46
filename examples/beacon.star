"""A rover drives to within 5 cm of a beacon; the target is a fifty-thousandth of the field."""
x = state("x", -10, 10)
y = state("y", -10, 10)
vx, vy = control("vx"), control("vy")
ball([vx, vy], 1)

dynamics({x: vx, y: vy})
reach(hypot(x, y) - 0.05, horizon = 8)
