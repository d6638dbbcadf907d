"""Storage and search of examples: in memory, in Weaviate, or in a LangChain vector store."""
