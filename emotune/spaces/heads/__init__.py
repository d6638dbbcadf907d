"""Heads, which map a space's vectors to probabilities for the user's labels."""
