"""The same Bayes factors by both routes, and whether they agree."""
