"""Readings from a signal controller's high-resolution log: counts, occupancy and queues."""
