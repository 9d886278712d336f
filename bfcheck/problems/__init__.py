"""What is asked: data, priors and hypotheses. No density, test statistic or probability is computed here."""
