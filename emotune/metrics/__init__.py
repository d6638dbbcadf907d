"""Metrics for predicted labels and for replies."""
