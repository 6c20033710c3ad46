"""A dinghy keeps 30 m from a faster barge that crosses the basin (metres, seconds)."""
x = state("x", -200, 200)
y = state("y", -100, 100)
east, north = control("east"), control("north")
ball([east, north], 1)

dynamics({x: east, y: north})
barge = -150 + 5 * time()
avoid(hypot(x - barge, y) - 30, horizon = 60)
