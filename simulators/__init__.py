"""SUMO cities, their demand, and the demo recording."""
