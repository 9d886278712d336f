"""Model formulas in R's notation: their syntax, their terms, and the values of their variables."""
