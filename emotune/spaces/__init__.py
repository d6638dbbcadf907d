"""Emotion spaces, which map a text to a vector and label probabilities."""
