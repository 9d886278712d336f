"""The sampled route of informative hypotheses."""
