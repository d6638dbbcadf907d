"""Errors, labels, records, configuration, the cache, and the format of saved directories."""
