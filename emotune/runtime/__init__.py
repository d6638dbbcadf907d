"""Runs chat models in this process, for the embedded LM and the `large` space."""
