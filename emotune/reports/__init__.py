"""The HTML report, and the tables and plots of reproductions."""
