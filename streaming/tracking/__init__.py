"""The parts of the engine's step, and what they remember between ticks."""
