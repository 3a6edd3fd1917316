"""A running engine: its input, its jobs, its status and its metrics."""
