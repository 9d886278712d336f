"""Quadrature and one-dimensional search, for many problems at once."""
