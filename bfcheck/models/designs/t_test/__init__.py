"""The sampled route of t-tests."""
