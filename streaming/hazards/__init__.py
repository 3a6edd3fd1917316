"""Hazard layers, and the resilience communities that a state folder keeps."""
