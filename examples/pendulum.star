"""A motor too weak to lift a pendulum swings it up and balances it (radians from hanging, newton metres)."""
mass, length, gravity, friction = 1.0, 0.5, 9.81, 0.05

theta = angle("theta")
omega = state("omega", -8, 8, limits = (-14, 14))
most = param("max_torque", 2.5)
torque = control("torque", -most, most)

dynamics({
    theta: omega,
    omega: (torque - friction * omega - mass * gravity * length * sin(theta)) / (mass * length * length),
})
minimize(10 * (1 + cos(theta)) + 0.1 * omega * omega + 0.5 * torque * torque, horizon = 10)
