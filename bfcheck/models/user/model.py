"""Tensor user's PyMC model, prepared once: its density, coordinates, initial point and prior draws."""

import math
import warnings
import weakref
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor
from pymc.initial_point import make_initial_point_expression
from pymc.model.transform.conditioning import change_value_transforms
from pymc.pytensorf import toposort_replace
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.traversal import ancestors

from bfcheck.models.density.densities import FamilyMember, Tensor
from bfcheck.models.density.model_density import CompiledModel, ModelDensity, batched, shared_inputs, unlabelled
from bfcheck.models.density.numpy_backend import NumpyFunction
from bfcheck.models.user.distributions import require_continuous
from bfcheck.support.errors import InputError

MAX_DIMENSION = 2_000
_PREPARED: "weakref.WeakKeyDictionary[pm.Model, tuple[Tensor, UserModel]]" = weakref.WeakKeyDictionary()


class DataFunction:
    """A program that reads the current values of a model's data at every call."""

    def __init__(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self._shared = shared_inputs(outputs)
        self._program = NumpyFunction(inputs, self._shared, outputs)

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        return self._program.bind([each.get_value(borrow=True) for each in self._shared])(*inputs)


class UserModel:
    """What is compiled for a model is kept, so new values in its `pm.Data` cost no compilation."""

    def __init__(self, model: pm.Model) -> None:
        require_continuous(model)
        # A proxy, so that the cache does not keep its own key alive.
        self.model: pm.Model = weakref.proxy(model)
        #: Whether a circular variable was given coordinates other than PyMC's.
        self.unrolled = False
        self.free = list(model.free_RVs)
        #: Whether a free variable's distribution depends on an observed one, which forward draws would ignore.
        self.conditions_on_data = not set(ancestors(self.free)).isdisjoint(model.observed_RVs) or any(
            rv.owner is observed.owner for rv in self.free for observed in model.observed_RVs
        )
        self._parts: dict[Tensor, CompiledModel] = {}
        self._prior_draws: dict[int, tuple[bytes, dict[str, np.ndarray]]] = {}

    @classmethod
    def of(cls, model: pm.Model) -> "UserModel":
        """Return the prepared form of a model, refusing one whose evidence is not an integral."""
        if not isinstance(model, pm.Model):
            raise InputError(f"Expected a pm.Model, but got {type(model).__name__}.")
        circular = [rv for rv in model.free_RVs if getattr(model.rvs_to_transforms[rv], "name", "") == "circular"]
        if circular:
            # PyMC's circular coordinate repeats for ever, so its integral would be infinite.
            once_round = {rv: _interval_for(rv)(-math.pi, math.pi) for rv in circular}
            prepared = cls(unrolled := change_value_transforms(model, once_round))
            prepared.model, prepared.unrolled = unrolled, True
            return prepared
        state = (
            list(model.named_vars),
            [id(each) for each in (*model.rvs_to_transforms.values(), *model.rvs_to_initial_values.values())],
        )
        if model not in _PREPARED or _PREPARED[model][0] != state:
            _PREPARED[model] = state, cls(model)
        return _PREPARED[model][1]

    @cached_property
    def _initial(self) -> DataFunction:
        given = {rv: value for rv, value in self.model.rvs_to_initial_values.items() if not isinstance(value, str)}
        with warnings.catch_warnings(action="ignore"):
            both = [
                make_initial_point_expression(
                    free_rvs=self.free,
                    rvs_to_transforms=self.model.rvs_to_transforms,
                    initval_strategies=given,
                    return_transformed=transformed,
                )
                for transformed in (True, False)
            ]
        return DataFunction([], [*both[0], *both[1]])

    def initial_point(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """Each free variable's initial value, unconstrained and as declared. They also give its shapes."""
        values = [np.array(value) for value in self._initial()]
        names = [rv.name for rv in self.free]
        if (dim := sum(value.size for value in values[: len(names)])) > MAX_DIMENSION:
            raise InputError(
                f"The model has {dim:,} free parameters, and the limit is {MAX_DIMENSION:,}. Integrate some out."
            )
        # An ordered variable's default, all values equal, is not inside its support.
        unconstrained = [np.nan_to_num(value, posinf=0, neginf=0) for value in values[: len(names)]]
        return dict(zip(names, unconstrained)), dict(zip(names, values[len(names) :]))

    def density(
        self,
        initial: Mapping[str, np.ndarray],
        terms: Sequence[Tensor] | None = None,
        variables: Sequence[Tensor] | None = None,
    ) -> FamilyMember:
        """The sum of some terms' log densities as a function of some variables; by default the whole model."""
        key = tuple(None if part is None else tuple(each.name for each in part) for part in (terms, variables))
        if key not in self._parts:
            self._parts[key] = CompiledModel(self.model, terms=terms, variables=variables)
        return FamilyMember(ModelDensity(self._parts[key], {name: value.shape for name, value in initial.items()}))

    @cached_property
    def _forward(self) -> DataFunction:
        declared = [rv.type() for rv in self.free]
        transforms = [self.model.rvs_to_transforms[rv] for rv in self.free]
        mapped = [
            value if transform is None else transform.forward(value, *rv.owner.inputs)
            for rv, value, transform in zip(self.free, declared, transforms)
        ]
        # A bound may depend on other variables, which take their drawn or observed values.
        graph = FunctionGraph(
            outputs=[*mapped, *self.model.basic_RVs], clone=True, copy_inputs=False, copy_orphans=False
        )
        values = [*declared, *(self.model.rvs_to_values[rv] for rv in self.model.observed_RVs)]
        toposort_replace(graph, list(zip(graph.outputs[len(mapped) :], values)), reverse=True)
        plain, outputs = unlabelled(declared, graph.outputs[: len(mapped)])
        inputs = [batched(value, None) for value in plain]
        return DataFunction(inputs, vectorize_graph(outputs, dict(zip(plain, inputs))))

    def unconstrain(self, draws: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Map each variable's draws, along a first axis, to (draws, coordinates) of the unconstrained space."""
        mapped = self._forward(*(np.asarray(draws[rv.name], rv.dtype) for rv in self.free))
        return {rv.name: values.reshape(len(values), -1) for rv, values in zip(self.free, mapped)}

    def prior_draws(self, count: int) -> dict[str, np.ndarray] | None:
        """Unconstrained forward draws, or None if the prior cannot be simulated. Some may not be finite.

        They only start searches and pilots, so one set serves every seed.
        """
        read = [each.get_value(borrow=True) for each in shared_inputs(self.free)]
        state = b"".join(value.tobytes() for value in read if isinstance(value, np.ndarray))
        if count not in self._prior_draws or self._prior_draws[count][0] != state:
            try:
                draws = simulate(self.free, count, 0)
            except NotImplementedError:
                return None
            for rv in self.free:
                if "ordered" in getattr(self.model.rvs_to_transforms[rv], "name", ""):
                    draws[rv.name].sort()
            self._prior_draws[count] = state, self.unconstrain(draws)
        return self._prior_draws[count][1]


def _interval_for(rv: Tensor) -> Tensor:
    if hasattr(rv.type, "dims"):
        from pymc.dims.distributions.transforms import IntervalTransform

        return IntervalTransform
    return pm.distributions.transforms.Interval


def simulate(variables: Sequence[Tensor], count: int, seed: int) -> dict[str, np.ndarray]:
    """Draw variables forward from their model, without compiling machine code."""
    with warnings.catch_warnings(action="ignore"), pytensor.config.change_flags(mode="FAST_COMPILE"):
        draws = pm.draw(list(variables), draws=max(count, 2), random_seed=seed, mode="FAST_COMPILE")
    return {variable.name: values[:count] for variable, values in zip(variables, draws)}


def stacked(values: Mapping[str, np.ndarray], variables: Sequence[Tensor]) -> np.ndarray:
    """Join variables' (draws, coordinates) arrays into points."""
    return np.concatenate([values[variable.name] for variable in variables], axis=-1)
