"""Informative hypotheses under a user's own model and prior."""
