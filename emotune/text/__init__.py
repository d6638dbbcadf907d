"""Text normalization, sentence splitting and language detection."""
