"""Saves a program as a directory of JSON and safetensors files, and loads it."""
