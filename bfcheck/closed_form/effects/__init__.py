"""What all designs with one effect share: its likelihood, the integral under a prior, and the posterior."""
