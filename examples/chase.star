"""A faster pursuer closes in; the set's expression is flat over nearly all of the domain."""
x = state("x", -5, 5)
y = state("y", -5, 5)
ux, uy = control("ux"), control("uy")
dx, dy = disturbance("dx"), disturbance("dy")
ball([ux, uy], 1)
ball([dx, dy], 1.5)

dynamics({x: ux + dx, y: uy + dy})
avoid(tanh(10 * (hypot(x, y) - 0.3)), horizon = 6)
