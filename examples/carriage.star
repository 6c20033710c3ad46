"""A carriage keeps to its rail and to a speed limit; the set mixes millimetres with metres a second."""
x = state("x", -1200, 1200)
v = state("v", -2, 2)
u = control("u", -1, 1)

dynamics({x: 1000 * v, v: u})
avoid(min(1000 - abs(x), 1.5 - abs(v)), horizon = 2)
