"""What the sampled route of all designs with one effect shares."""
