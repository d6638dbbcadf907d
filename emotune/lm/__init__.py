"""Language models: their settings, providers, prompts and budget, and the client that calls them."""
