"""Measurements against the simulator's truth, which no other part sees."""
