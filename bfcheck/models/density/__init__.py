"""A PyMC model as a log density over batches of points."""
