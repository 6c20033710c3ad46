"""A round robot drives to its dock between two shelves, and keeps out of an unmapped corner (metres, seconds)."""
x = state("x", 0, 12)
y = state("y", 0, 8)
east, north = control("east"), control("north")
ball([east, north], param("speed", 1.0))

clearance = distance_map("warehouse.png", {x: (0, 12), y: (0, 8)})

dynamics({x: east, y: north})
reach(hypot(x - 10, y - 6) - 0.5, horizon = 8, obstacle = clearance - param("radius", 0.3))
