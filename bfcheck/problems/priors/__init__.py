"""Single priors, and sets of them."""
