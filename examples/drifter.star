"""Where a raft can be, hour by hour, as the tide turns and the wind blows (kilometres, hours)."""
x = state("x", -15, 15)
y = state("y", -10, 10)
east, north = disturbance("east"), disturbance("north")
ball([east, north], 0.6)

tide = 3 * cos(2 * pi * time() / 12.4)
dynamics({x: tide + east, y: north})
forward(hypot(x, y) - 1, horizon = 9, tube = False)
