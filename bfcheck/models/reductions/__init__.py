"""Smaller or simpler densities with the same integral as a model's, found by probing the model itself."""
