"""A radiating furnace should glow as at 1200 K, and its power is paid for (kelvin, watts, seconds)."""
capacity = 4e4  # J/K
radiance = 5e-9  # W/K⁴

temperature = state("temperature", 500, 1600, limits = (300, 1800))
power = control("power", 0, 25e3)
dynamics({temperature: (power - radiance * (pow(temperature, 4) - pow(300, 4))) / capacity})

# Since power costs something, the best steady state is a little cooler than 1200 K.
minimize(4 * pow(pow(temperature / 1200, 4) - 1, 2) + pow(power / 1e4, 2), horizon = 12000)
