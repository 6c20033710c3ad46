"""One publisher, x0, drives n - 1 subscribers, which steer themselves towards the origin."""
n = param("n", 40)
gamma = param("gamma", 20.0)
mu = param("mu", 0.0)
alpha = param("alpha", 0.0)
radius = param("radius", 0.25)
if n < 2:
    fail("n must be at least 2")

x0 = state("x0", -1, 1)
subscribers = [state("x%d" % i, -1, 1) for i in range(1, n)]

rates = {x0: -0.5 * x0 + mu * sin(alpha * x0) * pow(x0, 2)}
for i, x in enumerate(subscribers):
    u = control("u%d" % (i + 1), -0.5, 0.5)
    rates[x] = -(0.5 + gamma * pow(x0, 2)) * x - x0 + 0.4 * u
dynamics(rates)

reach(sum([pow(x0, 2) + pow(x, 2) - pow(radius, 2) for x in subscribers]) / 2, horizon = 1.0)
