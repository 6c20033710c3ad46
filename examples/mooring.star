"""Waves that outdo a buoy's thruster pump up its swing for three periods."""
x = state("x", -3, 3)
v = state("v", -3, 3)
thrust = control("thrust", -0.1, 0.1)
wave = disturbance("wave", -0.2, 0.2)

dynamics({x: v, v: thrust + wave - x})
avoid(2.8 - abs(x), horizon = 20)
