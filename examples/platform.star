"""A shuttle must be within 2 m of a mark when 10 s have passed; earlier does not count (metres, seconds)."""
x = state("x", -60, 60)
v = state("v", -6, 6)
push = control("push", -0.5, 0.5)

dynamics({x: v, v: push})
reach(abs(x) - 2, horizon = 10, tube = False)
