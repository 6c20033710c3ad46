"""A ferry sails round an island to its harbour; the control is the course (kilometres, minutes)."""
speed = 0.3

east = state("east", 0, 16)
north = state("north", 0, 12)
course = control("course", -pi, pi)

dynamics({east: speed * sin(course), north: speed * cos(course)})

harbour = hypot(east - 13, north - 6) - 1
island = hypot(east - 8, north - 6) - 2
reach(harbour, horizon = 30, obstacle = island)
