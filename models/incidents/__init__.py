"""Blockages, found as queues that have stopped discharging, and placed at their heads."""
