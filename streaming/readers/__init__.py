"""Reading users' files: feeds, road networks and hazard layers."""
