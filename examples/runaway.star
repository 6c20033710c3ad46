"""A reaction that outgrows its cooling runs away to infinity in finite time."""
x = state("x", -2, 3)
k = state("k", 0.5, 1.5)
u = control("u", -1, 1)

dynamics({x: pow(x, 2) + pow(k, 2) * u, k: 0})
avoid(2 - x, horizon = 1)
