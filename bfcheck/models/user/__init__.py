"""A user's own model and fit: what is audited, its evidence, and the comparison of several."""
