"""A vane is turned to point into a wind from the bearing 2.5, by the shorter way round."""
bearing = angle("bearing")
turn = control("turn")

error = bearing - 2.5
dynamics({bearing: 2 * sin(error) + turn})
minimize(1 - cos(error) + turn * turn / 2, horizon = 8)
