"""A user's pair of models in a paper's words."""

from typing import TYPE_CHECKING

from bfcheck.problems.priors.protocol import PriorSet
from bfcheck.report.wording.protocol import Wording

if TYPE_CHECKING:
    from bfcheck.analysis.model_pair import ModelPair


def pair_wording(data: "ModelPair", priors: PriorSet, null: None) -> Wording:
    """Name each model's variables."""
    return Wording(f"We compared two PyMC models ({data}) under the priors {priors}.")
