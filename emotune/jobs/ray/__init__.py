"""Runs a task on Ray workers. The driver still reads the input, saves progress and writes the output."""
