"""Learning modes and zones again from history, and what fills that history."""
