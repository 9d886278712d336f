"""The sampled route of ANOVA and mixed designs."""
