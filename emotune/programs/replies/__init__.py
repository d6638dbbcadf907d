"""The reply program, with its style labeller and drafters."""
