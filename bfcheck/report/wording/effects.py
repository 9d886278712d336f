"""The t-test in a paper's words."""

import math
from typing import Any

from bfcheck.problems.priors.null import Null, hypotheses_text
from bfcheck.problems.priors.protocol import PriorSet
from bfcheck.report.wording.protocol import Wording


def effect_wording(data: Any, priors: PriorSet, null: Null | None) -> Wording:
    """Cite the source of each family of priors in the set."""
    by_df = {math.inf: "Gönen et al., 2005", 1: "Rouder et al., 2009"}
    sources = [by_df.get(getattr(box, "df", 0), "Gronau et al., 2018") for box in priors.boxes()]
    sources += ["Morey and Rouder, 2011"] if null is not None else []
    return Wording(
        f"We analysed the {data} with a Bayesian t-test ({'; '.join(dict.fromkeys(sources))}). The effect size was "
        f"{data.effect}, with {hypotheses_text(null)}. Its prior was {priors}, "
        "and the nuisance parameters had Jeffreys' priors."
    )
