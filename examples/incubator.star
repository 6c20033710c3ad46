"""An incubator with a weak heater holds 310 ± 4 K in a room that may be cold (kelvin, minutes)."""
temperature = state("temperature", 303, 317)
heater = control("heater", 0, 0.34)
room = disturbance("room", 285, 300)

dynamics({temperature: (room - temperature) / 60 + heater})
avoid(4 - abs(temperature - 310), horizon = 100)
