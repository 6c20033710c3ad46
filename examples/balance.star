"""An unstable system with a motor of strength k; past x = k the value falls steeply."""
x = state("x", -2.5, 2.5)
k = state("k", 0.5, 1.5)
u = control("u", -1, 1)

dynamics({x: x + k * u, k: 0})
avoid(2 - abs(x), horizon = 5)
