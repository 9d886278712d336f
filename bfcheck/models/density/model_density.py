"""The one adapter from a PyMC model to a log density over batches of unconstrained points."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike
from pymc.logprob.utils import local_check_parameter_to_ninf_switch
from pymc.pytensorf import rewrite_pregrad
from pytensor.compile.sharedvalue import SharedVariable
from pytensor.gradient import NullTypeGradError
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.replace import graph_replace, vectorize_graph
from pytensor.graph.rewriting.basic import dfs_rewriter
from pytensor.graph.rewriting.utils import rewrite_graph
from pytensor.graph.traversal import ancestors, graph_inputs
from pytensor.tensor.random.type import RandomGeneratorType
from pytensor.xtensor import as_xtensor

from bfcheck.models.density.densities import Tensor
from bfcheck.models.density.numpy_backend import NumpyFunction
from bfcheck.support.errors import InputError

# The largest intermediate array of a chunk: small enough for the cache, large enough to hide Python.
_CHUNK_ELEMENTS = 2**15
# A sampler that has made this many NumPy calls has spent about what a first compilation costs, and so compiles.
# Counting calls and not seconds keeps a seed's result the same on every run.
_PATIENCE = 12_000_000


def shared_inputs(outputs: Sequence[Tensor]) -> list[Tensor]:
    """The data containers that these graphs read."""
    return [each for each in graph_inputs(outputs) if isinstance(each, SharedVariable)]


def batched(variable: Tensor, *leading: int | None) -> Tensor:
    """A symbolic input like `variable`, with batch axes in front."""
    return pt.tensor(dtype=variable.dtype, shape=(*leading, *variable.type.shape))


def unlabelled(inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
    """The same graph on plain tensors, since the labelled ones of `pymc.dims` take no anonymous batch axes."""
    labelled = [each for each in inputs if hasattr(each.type, "dims")]
    if not any(hasattr(each.type, "dims") for each in ancestors(outputs)):
        return list(inputs), list(outputs)
    plain = {each: batched(each) for each in labelled}
    tensors = [pt.as_tensor(each, allow_xtensor_conversion=True) for each in outputs]
    tensors = graph_replace(tensors, {each: as_xtensor(plain[each], each.dims) for each in labelled}, strict=False)
    return [plain.get(each, each) for each in inputs], rewrite_graph(tensors, include=("lower_xtensor",))


def _checks_as_walls(log_p: Tensor) -> Tensor:
    """Make an invalid parameter give -inf. Left until after batching, one point's check would fail them all."""
    graph = FunctionGraph(outputs=[log_p], clone=True, copy_inputs=False, copy_orphans=False)
    dfs_rewriter(local_check_parameter_to_ninf_switch).rewrite(graph)
    return graph.outputs[0]


class CompiledModel:
    """A model's log density, with Jacobians, as a function of its free values and its data.

    Parameters
    ----------
    varying
        Names of the `pm.Data` that differ between the members of a family, such as hyperparameters.
    terms, variables
        The random variables and Potentials to add up, and the free variables that they are a function of.
        Both default to the whole model.
    """

    def __init__(
        self,
        model: pm.Model,
        varying: Sequence[str] = (),
        terms: Sequence[Tensor] | None = None,
        variables: Sequence[Tensor] | None = None,
    ) -> None:
        variables = model.free_RVs if variables is None else variables
        self.names = [variable.name for variable in variables]
        values = [model.rvs_to_values[variable] for variable in variables]
        log_p = model.logp(terms)
        self.data = shared_inputs([log_p])
        if any(isinstance(each.type, RandomGeneratorType) for each in self.data):
            raise InputError(
                "The model's log density is random, as with pm.Minibatch or pm.Simulator. The evidence needs the "
                "exact likelihood of all the data."
            )
        self.varying = set(varying)
        data = [each.type() for each in self.data]
        inputs, (log_p,) = unlabelled(values + data, [graph_replace(log_p, dict(zip(self.data, data)), strict=False)])
        self._values, self._data = inputs[: len(values)], inputs[len(values) :]
        self._log_p = rewrite_pregrad(_checks_as_walls(log_p))

    @cached_property
    def _gradient(self) -> list[Tensor] | None:
        try:
            return pt.grad(self._log_p, self._values, disconnected_inputs="ignore")
        except (NotImplementedError, NullTypeGradError):
            return None

    def _over_batches(self, outputs: list[Tensor]) -> NumpyFunction:
        values = [batched(value, None, None) for value in self._values]
        data = [
            batched(each, None, 1) if shared.name in self.varying else each
            for shared, each in zip(self.data, self._data)
        ]
        return NumpyFunction(
            values, data, vectorize_graph(outputs, dict(zip([*self._values, *self._data], values + data)))
        )

    @cached_property
    def log_p(self) -> NumpyFunction:
        """The log density over (members, points)."""
        return self._over_batches([self._log_p])

    @cached_property
    def with_gradient(self) -> NumpyFunction | None:
        """The log density and its gradient over (members, points), or None if it has no gradient."""
        return self._over_batches([self._log_p, *self._gradient]) if self._gradient else None

    @cached_property
    def pointwise(self) -> NumpyFunction | None:
        """The log density and its gradient at one point, or None if it has no gradient."""
        return NumpyFunction(self._values, self._data, [self._log_p, *self._gradient]) if self._gradient else None

    @cached_property
    def machine_code(self) -> Callable[..., list[Tensor]]:
        """`pointwise` as PyTensor compiles it, with the data after the values."""
        outputs = [self._log_p, *(self._gradient or ())]
        return pm.compile(
            [*self._values, *self._data], outputs, mode="NUMBA", on_unused_input="ignore", trust_input=True
        )


class ModelDensity:
    """A compiled model bound to data. It implements `Densities`.

    `data` replaces the model's own values by name. Varying data have a first axis over the members.
    """

    def __init__(
        self,
        compiled: CompiledModel,
        shapes: Mapping[str, tuple[int, ...]],
        data: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        self._compiled, given = compiled, data or {}
        self._data = [
            np.asarray(given[each.name], each.dtype) if each.name in given else each.get_value(borrow=True)
            for each in compiled.data
        ]
        self._varies = [each.name in compiled.varying for each in compiled.data]
        self._shapes = [shapes[name] for name in compiled.names]
        ends = np.cumsum([math.prod(shape) for shape in self._shapes]).tolist()
        self._parts = [slice(start, end) for start, end in zip([0, *ends], ends)]
        self.dim: int = ends[-1]
        self._chunks: dict[NumpyFunction, int] = {}
        self._bound: dict[NumpyFunction, tuple[bytes, Callable[..., list[Tensor]]]] = {}

    def _split(self, points: np.ndarray) -> list[np.ndarray]:
        return [points[..., at].reshape(points.shape[:-1] + shape) for at, shape in zip(self._parts, self._shapes)]

    def _data_of(self, members: Tensor) -> list[Tensor]:
        return [value[members] if varies else value for value, varies in zip(self._data, self._varies)]

    def _chunk(self, program: NumpyFunction, point: np.ndarray, member: np.ndarray) -> int:
        """How many points go in a chunk, from how fast the largest intermediate array grows with them."""
        if program not in self._chunks:
            data = self._data_of(member[:, None])
            two, three = (program.sizes(data, self._split(np.tile(point, (1, count, 1)))) for count in (2, 3))
            per_point = max((three - two).max(), 1)
            # A few points at a time share the reading of a large data matrix.
            self._chunks[program] = max(min(_CHUNK_ELEMENTS // per_point, 8192), min(8, 2**22 // per_point), 1)
        return self._chunks[program]

    def _evaluate(self, program: NumpyFunction, points: np.ndarray, members: np.ndarray, width: int) -> np.ndarray:
        count = points.shape[1]
        result = np.empty((len(members), count, width))
        if not result.size:
            return result
        chunk = self._chunk(program, points[0, 0], members[:1])
        together = max(chunk // count, 1)
        for first in range(0, len(members), together):
            some = slice(first, first + together)
            key = members[some].tobytes() if any(self._varies) else b""
            if program not in self._bound or self._bound[program][0] != key:
                self._bound[program] = key, program.bind(self._data_of(members[some, None]))
            for start in range(0, count, chunk):
                block = result[some, start : start + chunk]
                block[..., 0], *slopes = self._bound[program][1](*self._split(points[some, start : start + chunk]))
                for slope, at, shape in zip(slopes, self._parts, self._shapes):
                    whole = np.broadcast_to(slope, block.shape[:2] + shape)
                    block[..., 1:][..., at] = whole.reshape(*block.shape[:2], -1)
        return result

    def log_p(self, points: np.ndarray, members: np.ndarray) -> np.ndarray:
        """The log density of each member at its own (count, dim) points."""
        return self._evaluate(self._compiled.log_p, points, members, 1)[..., 0]

    def with_gradient(self, points: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log density and its gradient; by central differences if the model defines none."""
        if (program := self._compiled.with_gradient) is not None:
            both = self._evaluate(program, points, members, 1 + self.dim)
            return both[..., 0], both[..., 1:]
        steps = 1e-6 * np.eye(self.dim)
        with np.errstate(invalid="ignore"):
            rises = [self.log_p(points + step, members) - self.log_p(points - step, members) for step in steps]
        return self.log_p(points, members), np.stack(rises, axis=-1) / 2e-6

    def pointwise(self, member: int) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
        """One member's log density and gradient as a function of a single point."""
        if (program := self._compiled.pointwise) is None:

            def by_differences(point: np.ndarray) -> tuple[float, np.ndarray]:
                log_p, gradient = self.with_gradient(point[None, None], np.array([member]))
                return float(log_p[0, 0]), gradient[0, 0]

            return by_differences
        data = [np.asarray(value) for value in self._data_of(member)]
        call = program.bind([value[()] for value in data])
        patience = iter(range(_PATIENCE // (len(program) + 1)))
        layout = [(at if shape else at.start, shape) for at, shape in zip(self._parts, self._shapes)]

        def at_point(point: np.ndarray) -> tuple[float, np.ndarray]:
            if next(patience, None) is None:
                log_p, *slopes = self._compiled.machine_code(*self._split(point), *data)
            else:
                log_p, *slopes = call(*[point[at].reshape(shape) if shape else point[at] for at, shape in layout])
            return float(log_p), np.concatenate(slopes, axis=None)

        return at_point
