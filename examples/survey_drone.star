"""A survey drone flies home through any wind of up to 4 m/s (UTM metres, seconds)."""
easting = state("easting", 583200, 584400)
northing = state("northing", 4506900, 4508100)

air = [control("air_east"), control("air_north")]
wind = [disturbance("wind_east"), disturbance("wind_north")]
ball(air, 12)
ball(wind, 4)

dynamics({easting: air[0] + wind[0], northing: air[1] + wind[1]})
reach(hypot(easting - 583960, northing - 4507350) - 25, horizon = 60)
