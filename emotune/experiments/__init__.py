"""Reproductions of the papers' experiments, and the public corpora that they use."""
