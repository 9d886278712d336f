"""A study's description, checked in full before any work starts."""

import math
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bfcheck.designs import STUDY_DESIGNS
from bfcheck.problems.hypotheses.hypothesis_set import HypothesisSet
from bfcheck.problems.priors.protocol import PriorSet, as_set
from bfcheck.problems.priors.settings import Hyperparameters, PriorScale, Setting
from bfcheck.problems.priors.text import prior_from
from bfcheck.support.checks import count, number, refuse_unused, whole_seed
from bfcheck.support.errors import InputError, choice

MAX_CELLS = 1_000_000
MAX_PREDICTORS = 50
_KEYS = ("seed", "repetitions", "designs", "sizes", "effects", "methods", "prior_sets", "hypotheses", "models")

_RECORDED = ("seed", "repetitions", "designs", "sizes", "effects", "methods", "analyses")


@dataclass(frozen=True)
class Study:
    """A grid of cells. Each has a design, a size, a true effect, an analysis, a method and a repetition."""

    seed: int
    repetitions: int
    designs: list[str]
    sizes: list[int]
    effects: list[float]
    methods: list[str]
    #: For t-tests, each prior set's keywords; for regression, each hypothesis's text.
    analyses: dict[str, Any]
    #: A user's own models: what identifies them, and they themselves with each set of priors.
    models: str = ""
    packed_models: bytes = field(default=b"", repr=False)
    model_priors: Mapping[str, PriorSet] = field(default_factory=dict, repr=False)

    @property
    def description(self) -> dict[str, Any]:
        """What a folder records of the study, in plain values."""
        return {name: value for name, value in vars(self).items() if name in _RECORDED or (name == "models" and value)}

    @property
    def regression(self) -> bool:
        """Whether the study is of informative hypotheses in regression, and not of a design under priors."""
        return self.designs == ["regression"]

    @property
    def axes(self) -> dict[str, list[Any]]:
        """The grid's dimensions and their labels."""
        return {
            "design": self.designs,
            "size": self.sizes,
            "effect": self.effects,
            "hypothesis" if self.regression else "prior_set": list(self.analyses),
            "estimator": self.methods,
            "repetition": list(range(self.repetitions)),
        }

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each dimension."""
        return tuple(map(len, self.axes.values()))


def prior_set(keywords: object) -> PriorSet:
    """The set that a table under [prior_sets] describes."""
    if not isinstance(keywords, Mapping):
        raise InputError(f"A prior set must be a table of keywords, but one is {keywords!r}.")
    return prior_from(
        keywords.get("family", "normal"), {key: value for key, value in keywords.items() if key != "family"}
    )


def predictors(hypothesis: str) -> list[str]:
    """The predictors x1 to xk of a hypothesis, up to the last one that it names."""
    names = {f"x{place}": f"x{place}" for place in range(1, MAX_PREDICTORS + 1)}
    if len(HypothesisSet(str(hypothesis), names).labels) != 1:
        raise InputError(f"Give one hypothesis for each name, but {hypothesis!r} has several.")
    return list(names)[: max(map(int, re.findall(r"x(\d+)", hypothesis)))]


def _axis(table: Mapping[str, Any], key: str, default: Any = None) -> list[Any]:
    values = table.get(key, default)
    if (
        not isinstance(values, list)
        or not values
        or any(values.count(each) > 1 or isinstance(each, bool) for each in values)
    ):
        raise InputError(f"The study needs {key} as a list without repeats, but it is {values!r}.")
    return values


def _model_priors(keywords: object) -> PriorSet:
    """Hyperparameters by name, and stretches under `stretch`."""
    if not isinstance(keywords, Mapping) or "stretch" not in keywords:
        return as_set(keywords or Setting())
    values = {name: each for name, each in keywords.items() if name != "stretch"}
    return Hyperparameters(values) & PriorScale(keywords["stretch"]) if values else PriorScale(keywords["stretch"])


def _of_models(table: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    from bfcheck.validation.study.models import packed

    refuse_unused("with models", designs=table.get("designs"), hypotheses=table.get("hypotheses"))
    identity, content, simulates, own = packed(table["models"], folder)
    if not simulates:
        refuse_unused(
            "unless the models come from simulate(n, effect, rng)",
            sizes=table.get("sizes"),
            effects=table.get("effects"),
        )
    if not isinstance(sets := table.get("prior_sets", {"own": own}), Mapping) or not sets:
        raise InputError("prior_sets must be a table with a name for each set.")
    priors = {name: _model_priors(each) for name, each in sets.items()}
    return {
        "designs": ["models"],
        "methods": [
            choice(each, "method", ("bridge", "smc", "crosscheck")) for each in _axis(table, "methods", ["bridge"])
        ],
        "analyses": {name: repr(each) for name, each in priors.items()},
        "models": identity,
        "packed_models": content,
        "model_priors": priors,
    } | ({} if simulates else {"sizes": [0], "effects": [0.0]})


def _of_designs(table: Mapping[str, Any]) -> dict[str, Any]:
    designs = [
        choice(each, "design", (*STUDY_DESIGNS, "regression")) for each in _axis(table, "designs", ["two-sample"])
    ]
    needed, other = ("hypotheses", "prior_sets") if "regression" in designs else ("prior_sets", "hypotheses")
    analyses = table.get(needed)
    if (
        not isinstance(analyses, Mapping)
        or not analyses
        or other in table
        or (needed == "hypotheses" and len(designs) > 1)
    ):
        raise InputError(
            "A study has either designs with [prior_sets], or the regression design alone with [hypotheses]."
        )
    for analysis in analyses.values():
        (predictors if needed == "hypotheses" else prior_set)(analysis)
    methods = [
        choice(each, "method", ("closed_form", "bridge", "smc")) for each in _axis(table, "methods", ["closed_form"])
    ]
    return {"designs": designs, "methods": methods, "analyses": dict(analyses)}


def parse_study(table: Mapping[str, Any], folder: Path = Path()) -> Study:
    """Check a study given as a dictionary. A file of models is looked for in `folder`."""
    for key in table:
        choice(key, "key", _KEYS)
    parts = _of_models(table, folder) if "models" in table else _of_designs(table)
    if "sizes" not in parts:
        parts["sizes"] = [count(each, "A size", minimum=2, limit=1e7) for each in _axis(table, "sizes")]
        parts["effects"] = [number(each, "An effect", limit=1e6) for each in _axis(table, "effects")]
    study = Study(
        whole_seed(table.get("seed", 0)), count(table.get("repetitions", 1), "repetitions", limit=MAX_CELLS), **parts
    )
    if (cells := math.prod(study.shape)) > MAX_CELLS:
        raise InputError(f"The study has {cells:,} cells, and the limit is {MAX_CELLS:,}. Split it.")
    return study


def read_study(path: Path) -> Study:
    """Read and check a TOML file."""
    try:
        return parse_study(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
    except OSError as error:
        raise InputError(f"Cannot read the study {str(path)!r}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"The study {str(path)!r} is not TOML in UTF-8: {error}.") from None
