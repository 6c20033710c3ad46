"""Three actuators hold the Allen-Cahn equation, on 20 cells with insulated ends, at its unstable zero."""
cells = 20
y = [state("y%d" % (i + 1), -2.1, 2.1) for i in range(cells)]
u = [control("u%d" % i) for i in (1, 2, 3)]
forcing = [0] * 3 + [u[0]] * 3 + [0] * 2 + [u[1]] * 4 + [0] * 2 + [u[2]] * 3 + [0] * 3

flux = [0] + [y[i + 1] - y[i] for i in range(cells - 1)] + [0]
dynamics({y[i]: 20 * (flux[i + 1] - flux[i]) + y[i] - pow(y[i], 3) + forcing[i] for i in range(cells)})

# Starts are smooth: sums of the four slowest modes.
modes = [uniform(-1, 1) for k in range(4)]
starts({y[i]: sum([cos(k * pi * (i + 0.5) / cells) / (k + 1) * modes[k] for k in range(4)]) for i in range(cells)})

minimize(0.05 * sum([z * z for z in y + u]), horizon = 6)
