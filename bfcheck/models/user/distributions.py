"""Which distributions a model's variables are built from, also inside mixtures, time series and `pymc.dims`."""

from collections.abc import Iterable, Iterator

import pymc as pm
from pymc.distributions.custom import CustomSymbolicDistRV
from pytensor.compile.builders import OpFromGraph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.random.op import RNGConsumerOp

from bfcheck.models.density.densities import Tensor
from bfcheck.support.errors import InputError, listing

_ATOMIC = ("Censored", "DiracDelta", "Hurdle")
# Applied to a draw, each of these sends a range of values to one point.
_LUMPING = ("Clip", "Maximum", "Minimum", "Floor", "Ceil", "RoundHalfToEven")


def own_part(model: pm.Model, term: Tensor) -> list[Tensor]:
    """Everything in a term's graph, up to and including the model's other variables."""
    return list(ancestors([term], blockers=[rv for rv in model.basic_RVs if rv is not term]))


def core(variable: Tensor) -> Tensor:
    """The operation that gives a variable, without the wrapper that adds batches or labels."""
    op = variable.owner and variable.owner.op
    return getattr(op, "core_op", op)


def _names(variables: Iterable[Tensor], by_user: bool = False) -> Iterator[str]:
    for variable in variables:
        yield type(op := core(variable)).__name__
        if isinstance(op, OpFromGraph):
            yield from _names(ancestors(op.fgraph.outputs), isinstance(op, CustomSymbolicDistRV))
        elif by_user and type(getattr(op, "scalar_op", None)).__name__ in _LUMPING:
            yield from ("Censored" for each in ancestors([variable]) if isinstance(core(each), RNGConsumerOp))


def has_distribution(model: pm.Model, rv: Tensor, distributions: Iterable[str]) -> bool:
    """Whether a variable's own distribution, and not a parent's, holds one with any of these in its name."""
    others = set(model.basic_RVs) - {rv}
    names = set(_names(each for each in own_part(model, rv) if each not in others))
    return any(distribution in name for distribution in distributions for name in names)


def require_continuous(model: pm.Model) -> None:
    """Refuse a model whose evidence is not an integral. A sampler would pass over every point mass."""
    atoms = [
        rv.name for rv in model.free_RVs if not rv.dtype.startswith("float") or has_distribution(model, rv, _ATOMIC)
    ]
    if atoms:
        raise InputError(
            f"The model has discrete free variables, or ones with point masses: {listing(atoms)}. Sum them out, for "
            "example with pm.Mixture or pymc_extras.marginalize, or make each point mass a model of its own."
        )
