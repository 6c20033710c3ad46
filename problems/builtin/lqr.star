"""A chain of masses and springs between two walls, with a force on each mass."""
masses = param("masses", 5)
if masses < 1:
    fail("masses must be at least 1")

y = [state("y%d" % (i + 1), -1, 1) for i in range(2 * masses)]
u = [control("u%d" % (i + 1)) for i in range(masses)]
position, speed = y[:masses], y[masses:]

ends = [0] + position + [0]
tension = [ends[i + 1] - ends[i] for i in range(masses + 1)]
rates = {}
for i in range(masses):
    rates[position[i]] = speed[i]
    rates[speed[i]] = tension[i + 1] - tension[i] + u[i]
dynamics(rates)

minimize(sum([z * z for z in y + u]) / 2, horizon = 20)
