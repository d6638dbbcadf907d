"""The LM client: retries, rate limits, concurrency and the response cache."""
