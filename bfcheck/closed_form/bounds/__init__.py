"""What any design's Bayes factor does over a set of priors: its extremes, level sets and surface."""
