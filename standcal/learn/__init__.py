"""Q-learning over any World."""
