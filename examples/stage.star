"""A positioning stage on a stiffening flexure settles within milliseconds (metres, newtons, seconds)."""
mass = 0.02
length = 25e-6  # at which the flexure's force has doubled
frequency = 2000  # rad/s

position = state("position", -50e-6, 50e-6)
speed = state("speed", -0.1, 0.1)
force = control("force")

q, newtons = position / length, mass * length * frequency * frequency
spring = q + pow(q, 3)
dynamics({position: speed, speed: (force - newtons * spring) / mass})

# The cost is designed so that the best law steers the speed to -tanh(2q), in these units.
approach = tanh(2 * q)
bend = 2 * (1 - approach * approach)
slip = speed / (length * frequency) + approach
minimize((spring + approach * bend) * approach + (4 - bend) * slip * slip + pow(force / newtons, 2) / 16, horizon = 0.006)
