"""Informative hypotheses as linear constraints: their grammar, algebra and geometry."""
