"""Readers that convert each file format, and Python objects, to a `Table`."""
