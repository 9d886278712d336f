"""Estimators of a density's integral. They work on plain arrays and know nothing of PyMC."""
