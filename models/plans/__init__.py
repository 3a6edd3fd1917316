"""Signal plans: when the centre runs which, and which to advise."""
