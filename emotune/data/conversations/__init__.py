"""Conversation formats, speakers and their roles, turn order, and the context of each turn."""
