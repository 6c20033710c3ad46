"""Five birds in the plane agree on a velocity; the states are their positions, then their velocities."""
# The flocking model is that of Cucker and Smale (2007).
birds = 5
y = [state("y%d" % (i + 1), -3, 3) for i in range(4 * birds)]
u = [control("u%d" % (i + 1)) for i in range(2 * birds)]
x, v = y[:2 * birds], y[2 * birds:]

acceleration = list(u)
for i in range(0, 2 * birds, 2):
    for j in range(0, i, 2):
        influence = (1 / birds) / (1 + pow(x[i] - x[j], 2) + pow(x[i + 1] - x[j + 1], 2))
        for axis in (0, 1):
            pull = influence * (v[j + axis] - v[i + axis])
            acceleration[i + axis] += pull
            acceleration[j + axis] -= pull
dynamics(dict(zip(y, v + acceleration)))

mean = [sum(v[axis::2]) / birds for axis in (0, 1)]
spread = sum([pow(v[i] - mean[i % 2], 2) for i in range(2 * birds)]) / birds
minimize(spread + 0.05 * sum([z * z for z in u]), horizon = 5)
