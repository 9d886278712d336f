"""The analyses of any design under priors, and their results."""
