"""A cart balances a pole and returns to the middle of its track (metres, radians from upright, newtons)."""
cart, bob, length, gravity = 1.0, 0.2, 0.6, 9.81

x = state("x", -1, 1)
theta = state("theta", -0.5, 0.5)
v = state("v", -1, 1)
omega = state("omega", -1, 1)
force = control("force", -30, 30)

s, c = sin(theta), cos(theta)
acceleration = (force + bob * s * (length * omega * omega - gravity * c)) / (cart + bob * s * s)
dynamics({x: v, theta: omega, v: acceleration, omega: (gravity * s - acceleration * c) / length})
minimize(2 * x * x + 10 * theta * theta + v * v + omega * omega + 0.1 * force * force, horizon = 10)
