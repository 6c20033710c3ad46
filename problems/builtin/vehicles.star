"""Cars at constant speed keep apart; with pursuit=1 the first one tries to collide."""
cars = param("cars", 3)
pursuit = param("pursuit", 0)
speed = param("speed", 0.6)
turn = param("turn_rate", 1.1)
if cars < 2 or pursuit not in (0, 1):
    fail("cars must be at least 2, and pursuit 0 or 1")

x, y = [], []
for i in range(cars):
    x.append(state("x%d" % (i + 1), -1, 1))
    y.append(state("y%d" % (i + 1), -1, 1))
theta = [angle("theta%d" % (i + 1)) for i in range(cars)]

rates = {}
for i in range(cars):
    rates[x[i]] = speed * cos(theta[i])
    rates[y[i]] = speed * sin(theta[i])
    if pursuit and i == 0:
        rates[theta[i]] = disturbance("d1", -turn, turn)
    else:
        rates[theta[i]] = control("u%d" % (i + 1), -turn, turn)
dynamics(rates)

gaps = [hypot(x[i] - x[j], y[i] - y[j]) for j in range(cars) for i in range(j)]
avoid(min(gaps) - param("radius", 0.25), horizon = 1.0)
