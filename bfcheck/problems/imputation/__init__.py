"""Multiple imputation that is compatible with the model to be fitted."""
