"""Selection of a table's columns by their names and contents."""
