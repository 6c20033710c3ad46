"""Two limited thrusters interfere, so that clamping their best unlimited values is not the best."""
x = state("x", -2, 2)
y = state("y", -2, 2)
u = control("u", -1, 1)
v = control("v", -0.5, 1.5)

def effort(u, v):
    return (u * u + v * v) / 2 + 0.8 * u * v

# The cost is designed so that V = x² / 2 + x⁴ / 4 + log(cosh(2y)) / 2, whose gradient is (p, q).
p, q = x + pow(x, 3), tanh(2 * y)
dynamics({x: q / 2 + u, y: v - p / 2})

def net(u, v):
    return effort(u, v) + p * u + q * v

# The least of net over the box is inside it or on one of its four sides.
free_u, free_v = (0.8 * q - p) / 0.36, (0.8 * p - q) / 0.36
sides = [net(a, clamp(-q - 0.8 * a, -0.5, 1.5)) for a in (-1, 1)] + [net(clamp(-p - 0.8 * b, -1, 1), b) for b in (-0.5, 1.5)]
least = where((abs(free_u) < 1) & (abs(free_v - 0.5) < 1), net(free_u, free_v), min(sides))
minimize(effort(u, v) - least, horizon = 25)
