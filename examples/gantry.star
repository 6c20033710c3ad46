"""The head of a gantry stays off its end stops (millimetres, milliseconds)."""
x = state("x", -50, 850)
y = state("y", -50, 550)
vx = state("vx", -2, 2)
vy = state("vy", -2, 2)
ax = control("ax", -0.005, 0.005)
ay = control("ay", -0.008, 0.008)

dynamics({x: vx, y: vy, vx: ax, vy: ay})
avoid(min(x, 800 - x, y, 500 - y), horizon = 100)
