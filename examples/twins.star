"""Two stiffly coupled states share a supply, so pushing both the same way costs the most."""
x = state("x", -1, 1)
y = state("y", -1, 1)
u = control("u")
v = control("v")

# The cost is designed so that V = (x² + y²) / 2 + (x - y)⁴ / 8, whose gradient is (p, q).
strain = pow(x - y, 3) / 2
p, q = x + strain, y - strain
dynamics({x: q + u, y: v - p})
minimize((p * p - 2 * p * q + 2 * q * q) / 2 + (2 * u * u + 2 * u * v + v * v) / 2, horizon = 16)
