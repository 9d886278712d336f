"""The built-in PyMC models. Each design has its `model`, and the `evidences` that its Bayes factors need."""
