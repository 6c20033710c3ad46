"""A Van der Pol oscillator is brought from its limit cycle to rest."""
# The parameters are those of QRnet (Nakamura-Zimmerer, Gong and Kang), without its bound on the control.
y1 = state("y1", -3, 3)
y2 = state("y2", -4, 4)
u1 = control("u1")

dynamics({y1: y2, y2: 2 * (1 - y1 * y1) * y2 - y1 + 1.5 * u1})
minimize(y1 * y1 / 4 + y2 * y2 / 2 + 2 * (u1 * u1), horizon = 20)
