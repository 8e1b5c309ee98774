"""Simulated worlds: the tutorial's rules and the physics twin."""
