"""The answers that are no mode. Where a verdict is a number, modes count from 0."""

UNDECIDED = -1
"""Nothing new to say yet: the last verdict stands."""
LEARNING, UNKNOWN, NO_DATA = -2, -3, -4

VERDICT_IDS = {LEARNING: "learning", UNKNOWN: "unknown", NO_DATA: "no_data"}
VERDICT_NAMES = {"learning": "Learning", "unknown": "Unknown", "no_data": "No data"}
