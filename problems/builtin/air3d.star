"""Two aircraft at one altitude; the state is the pursuer as the evader sees it."""
speed = param("speed", 0.75)
turn = param("turn_rate", 3.0)

x = state("x", -1, 1)
y = state("y", -1, 1)
theta = angle("theta")
u = control("u", -turn, turn)
d = disturbance("d", -turn, turn)

dynamics({
    x: speed * (cos(theta) - 1) + u * y,
    y: speed * sin(theta) - u * x,
    theta: d - u,
})
avoid(hypot(x, y) - param("radius", 0.25), horizon = 1.0)
