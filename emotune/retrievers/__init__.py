"""The example bank, the reply pool, and the retrievers that search them."""
