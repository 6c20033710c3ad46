"""Two cars pass each other on a road that a stranded third car narrows."""
weight = param("obstacle_weight", 10.0)
lock = 0.3 * pi
rates = {}

def car(n):
    x = state("x%d" % n, -8, 8)
    y = state("y%d" % n, -3.8, 3.8)
    theta = angle("theta%d" % n)
    v = state("v%d" % n, -1, 7)
    phi = state("phi%d" % n, -lock, lock)

    # Speed and steering angle cannot be pushed past their limits.
    a = control("a%d" % n, where(v <= 0.001, 0, -4), where(v >= 6.5, 0, 2))
    psi = control("psi%d" % n, where(phi <= 0.001 - lock, 0, -3 * pi), where(phi >= lock - 0.001, 0, 3 * pi))

    rates.update({x: v * cos(theta), y: v * sin(theta), theta: v * tan(phi) / 2, v: a, phi: psi})
    return x, y

x1, y1 = car(1)
x2, y2 = car(2)
dynamics(rates)

clearance = min(
    1.8 - abs(y1),  # the kerbs
    1.8 - abs(y2),
    hypot(x1, y1 + 1.8) - 2,  # the stranded car
    hypot(x2, y2 + 1.8) - 2,
    hypot(x1 - x2, y1 - y2) - 2,  # each other
)
goals = max(hypot(x1 - 6, y1 + 1.4), hypot(x2 + 6, y2 - 1.4)) - 2
reach(goals, horizon = 8.0, obstacle = weight * clearance)
