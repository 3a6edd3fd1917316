"""Comparing days like for like, and how sure a difference between them is."""
