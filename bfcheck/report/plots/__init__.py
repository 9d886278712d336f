"""Figures, one to a file. Each takes a result, draws on `ax` or a new figure, and returns the axes."""
