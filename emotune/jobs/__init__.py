"""Runs a program over a file in resumable batches."""
