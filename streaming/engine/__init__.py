"""The engine: one deterministic step from ticks to events and history, and what it remembers."""
