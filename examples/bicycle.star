"""A car at 10 m/s swerves round a traffic island; the control is the steering angle (metres, seconds)."""
speed = 10
wheelbase = 2.7

x = state("x", -20, 20)
y = state("y", -20, 20)
heading = angle("heading")
steer = control("steer", -0.5, 0.5)

dynamics({
    x: speed * cos(heading),
    y: speed * sin(heading),
    heading: speed * tan(steer) / wheelbase,
})
avoid(hypot(x, y) - 5, horizon = 2)
