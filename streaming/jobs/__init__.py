"""Learning libraries and zonings from stored history, and deciding when to."""
