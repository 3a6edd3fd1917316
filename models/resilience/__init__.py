"""Resilience communities: connected districts that share their exposure to hazards."""
