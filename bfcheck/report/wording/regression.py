"""The comparison of linear models in a paper's words."""

from typing import TYPE_CHECKING

from bfcheck.problems.priors.protocol import PriorSet
from bfcheck.report.wording.protocol import Wording

if TYPE_CHECKING:
    from bfcheck.problems.data.regression import ModelComparison


def regression_wording(data: "ModelComparison", priors: PriorSet, null: None) -> Wording:
    """Say how each predictor was taken."""
    taken = "; ".join(dict.fromkeys([*data.model.predictors, *data.baseline.predictors]))
    return Wording(f"We compared {data}, taking {taken}, under the conjugate prior {priors} (Liang et al., 2008).")
