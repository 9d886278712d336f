"""A user's pair of models in a paper's words."""

from typing import TYPE_CHECKING

from bfcheck.problems.priors.protocol import PriorSet
from bfcheck.report.wording.priors import prior_words
from bfcheck.report.wording.protocol import Sources, Wording

if TYPE_CHECKING:
    from bfcheck.analysis.model_pair import ModelPair


def pair_wording(data: "ModelPair", priors: PriorSet, null: None) -> Wording:
    """Name each model's variables."""
    sources, (observed, h1, h0) = Sources(), (line.partition(": ")[2] for line in data.setting(None))
    prior = prior_words(priors, sources, "the effect", ("fixed", "random", "covariates"))
    return Wording(f"We compared two PyMC models of {observed}. H1 had {h1}; H0 had {h0}. We used {prior}.", sources)
