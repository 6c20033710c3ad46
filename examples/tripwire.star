"""A cart must not touch a wire 2 cm thick; wherever it cannot stop, the value is flat at -0.01."""
x = state("x", -5, 5)
v = state("v", -3, 3)
u = control("u", -1, 1)

dynamics({x: v, v: u})
avoid(abs(x) - 0.01, horizon = 4)
