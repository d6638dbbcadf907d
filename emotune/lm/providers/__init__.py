"""Connections to LM providers, and what may be sent to each."""
