"""A capacitor is brought to 330 ± 5 V within 10 ms; resistors limit the current (volts, seconds)."""
supply = 400
farads = 470e-6

voltage = state("voltage", 0, supply)
current = control("current", -voltage / 200, (supply - voltage) / 20)

dynamics({voltage: current / farads})
reach(abs(voltage - 330) - 5, horizon = 0.01)
