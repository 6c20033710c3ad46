"""A ship must come almost to rest at its berth; the target is tiny and mixes units."""
x = state("x", -50, 50)
v = state("v", -5, 5)
thrust = control("thrust", -0.5, 0.5)

dynamics({x: v, v: thrust})
reach(max(abs(x) - 0.5, abs(v) - 0.1), horizon = 15)
