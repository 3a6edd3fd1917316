"""Folding live readings into ticks by event time, with each reading counted once."""
