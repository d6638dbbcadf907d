"""Parsers for the label and the label probabilities in an LM's response."""
