"""Reads users' tables and the public corpora (`source`), and writes results (`writers`)."""
