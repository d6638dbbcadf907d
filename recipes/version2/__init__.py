"""The recipe for version 2 of the spaces. It writes only to its work directory."""
