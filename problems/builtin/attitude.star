"""Three momentum wheels turn a satellite to rest; the states are roll, pitch, yaw and the body rates."""
# From Nakamura-Zimmerer, Gong and Kang, arXiv 1907.05317, with an infinite horizon.
roll, pitch, yaw = [state("y%d" % i, -pi / 3, pi / 3) for i in (1, 2, 3)]
w1, w2, w3 = [state("y%d" % i, -pi / 4, pi / 4) for i in (4, 5, 6)]
u1, u2, u3 = [control("u%d" % i) for i in (1, 2, 3)]

# The total momentum, (1, 1, 1), in the body's axes.
ahead, aside = cos(yaw) + sin(yaw), cos(yaw) - sin(yaw)
below = sin(pitch) * ahead + cos(pitch)
h1 = cos(pitch) * ahead - sin(pitch)
h2 = below * sin(roll) + aside * cos(roll)
h3 = below * cos(roll) - aside * sin(roll)

yaw_rate = (w2 * sin(roll) + w3 * cos(roll)) / cos(pitch)
dynamics({
    roll: w1 + yaw_rate * sin(pitch),
    pitch: w2 * cos(roll) - w3 * sin(roll),
    yaw: yaw_rate,
    w1: (h2 * w3 - h3 * w2 + u1 + u2 / 20 + u3 / 10) / 2,
    w2: (h3 * w1 - h1 * w3 + u1 / 15 + u2 + u3 / 10) / 3,
    w3: (h1 * w2 - h2 * w1 + u1 / 10 + u2 / 15 + u3) / 4,
})

def squares(*v):
    return sum([z * z for z in v])

minimize(squares(roll, pitch, yaw) / 2 + 5 * squares(w1, w2, w3) + squares(u1, u2, u3) / 4, horizon = 20)
