"""A point steers to the origin past a disc that is costly to cross."""
# From Kunisch and Vásquez-Varas, arXiv 2407.18403, who do not give beta or the limits.
gamma = param("gamma", 10.0)
beta = 0.01
if gamma < 0:
    fail("gamma must be at least 0")

y1 = state("y1", -5, 5, limits = (-6, 6))
y2 = state("y2", -2, 2, limits = (-3, 3))
u1 = control("u1")
u2 = control("u2")
dynamics({y1: u1, y2: u2})

# Within 0.01 of the rim the bump is below 1e-43. Cutting it off there keeps its derivatives finite.
depth = 1 - pow(y1 + 2, 2) - pow(y2, 2)
bump = where(depth > 0.01, exp(-1 / depth), 0)
minimize((y1 * y1 + y2 * y2) / 2 * (1 + gamma * bump) + beta / 2 * (u1 * u1 + u2 * u2), horizon = 1)
