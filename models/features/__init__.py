"""From ticks to what modes are told by: moments, running averages and adaptive windows."""
