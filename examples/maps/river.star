"""A rowing boat keeps above a weir, in a surveyed current that is strongest in midstream (metres, seconds)."""
along = state("along", 0, 300)
across = state("across", 0, 80)
down, over = control("down"), control("over")
ball([down, over], param("speed", 1.2))

current = field("river.csv", {along: (0, 300), across: (0, 80)})

dynamics({along: current + down, across: over})
avoid(250 - along, horizon = 40)
