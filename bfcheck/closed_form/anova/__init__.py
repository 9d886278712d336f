"""Default Bayes factors of ANOVA, ANCOVA and mixed designs (Rouder and others, 2012), and averages over models."""
