"""Masks private details, validates drafts and detects messages about danger."""
