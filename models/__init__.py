"""The mathematics: arrays in, arrays out. No I/O, clocks or global state."""
