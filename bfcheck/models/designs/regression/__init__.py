"""The sampled route of comparisons between linear models."""
