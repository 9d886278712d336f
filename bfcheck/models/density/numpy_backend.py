"""Runs a PyTensor graph as a list of NumPy calls.

Batches of thousands of points keep NumPy busy, so this is nearly as fast as machine code, and it starts in a
fraction of a second where PyTensor's Numba and C backends compile for ten or more.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.special
from pytensor import scalar
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.mode import Mode
from pytensor.graph.basic import Apply, Constant, Variable
from pytensor.graph.fg import FunctionGraph
from pytensor.graph.replace import vectorize_graph
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.tensor import atleast_Nd
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise

type Step = tuple[Callable[..., Any], list[int], int]

# What is excluded only pays in compiled code.
_REWRITER = Mode(
    "py",
    RewriteDatabaseQuery(
        include=["fast_run"],
        exclude=[
            "cxx_only",
            "fusion",
            "BlasOpt",
            "inplace",
            "specialize_matmul_to_batched_dot",
            "local_pow_to_nested_squaring",
        ],
    ),
).optimizer
# After inlining: only what turns loops over a batch into array operations, and nothing that wraps graphs anew.
_TIDIER = Mode(
    "py",
    RewriteDatabaseQuery(
        include=[
            "fast_compile",
            "local_blockwise_alloc",
            "local_blockwise_of_subtensor",
            "local_blockwise_inc_subtensor",
            "local_blockwise_reshape",
            "local_useless_unbatched_blockwise",
        ],
        exclude=["cxx_only", "symbolic_op_recognition"],
    ),
).optimizer


def _switch(condition: Any, chosen: Any, other: Any) -> Any:
    # Most switches are checks of a parameter that hold everywhere, and can skip a pass over the data.
    if condition.size * 4 <= chosen.size and np.broadcast(condition, chosen, other).shape == chosen.shape:
        return chosen if condition.all() else np.where(condition, chosen, other)
    return np.where(condition, chosen, other)


def _matmul(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A stack of products with one shared matrix is a single large product."""
    if left.ndim > 2 and left.shape[-3] == 1 and right.shape[-1] == 1:
        return (right[..., 0] @ left[..., 0, :, :].mT)[..., None]
    if right.ndim > 2 and right.shape[-3] == 1 and left.shape[-2] == 1:
        return (left[..., 0, :] @ right[..., 0, :, :])[..., None, :]
    return left @ right


def _join(leading: int, axis: int, *parts: np.ndarray) -> np.ndarray:
    batch = np.broadcast_shapes(*(part.shape[:leading] for part in parts))
    return np.concatenate([np.broadcast_to(part, batch + part.shape[leading:]) for part in parts], leading + axis)


def _cholesky(lower: bool, matrices: np.ndarray) -> np.ndarray:
    """Column by column, so that a matrix that is not positive definite gives NaN and spares the others."""
    source = matrices if lower else matrices.mT
    factor = np.zeros(matrices.shape)
    for j in range(matrices.shape[-1]):
        rest = source[..., j:, j] - (factor[..., j:, :j] * factor[..., j : j + 1, :j]).sum(axis=-1)
        factor[..., j:, j] = rest / np.sqrt(rest[..., :1])
    return factor if lower else factor.mT


def _solve_triangular(op: Any, matrices: np.ndarray, sides: np.ndarray) -> np.ndarray:
    sides = sides[..., None] if op.b_ndim == 1 else sides
    size = matrices.shape[-1]
    solution = np.zeros(np.broadcast_shapes(matrices.shape[:-2], sides.shape[:-2]) + sides.shape[-2:])
    for i in range(size) if op.lower else reversed(range(size)):
        known = slice(0, i) if op.lower else slice(i + 1, size)
        rest = sides[..., i, :] - np.einsum("...j,...jk->...k", matrices[..., i, known], solution[..., known, :])
        solution[..., i, :] = rest if op.unit_diagonal else rest / matrices[..., i, i, None]
    return solution[..., 0] if op.b_ndim == 1 else solution


def _power(base: Any, exponent: Any) -> Any:
    # NumPy's general power is some fifty times slower than multiplying, and series use small whole ones.
    if exponent.size == 1 and base.size > 16 and abs(whole := exponent.item()) in range(1, 9):
        product = math.prod([base] * int(abs(whole)))
        return product if whole > 0 else 1 / product
    return base**exponent


_ELEMENTWISE: dict[type, Callable[..., Any]] = {
    scalar.Add: operator.add,
    scalar.Sub: operator.sub,
    scalar.Mul: operator.mul,
    scalar.TrueDiv: operator.truediv,
    scalar.Neg: operator.neg,
    scalar.Sqr: lambda x: x * x,
    scalar.Pow: _power,
    scalar.GT: operator.gt,
    scalar.GE: operator.ge,
    scalar.LT: operator.lt,
    scalar.LE: operator.le,
    scalar.EQ: operator.eq,
    scalar.AND: operator.and_,
    scalar.OR: operator.or_,
    scalar.Switch: _switch,
    scalar.Identity: np.asarray,
    scalar.Clip: np.clip,
    scalar.Second: lambda like, value: np.broadcast_arrays(like, value)[1],
    scalar.Softplus: lambda x: np.maximum(x, 0) + np.log1p(np.exp(-abs(x))),
    scalar.Log1mexp: lambda x: np.where(x < -0.693, np.log1p(-np.exp(x)), np.log(-np.expm1(x))),
    scalar.TriGamma: functools.partial(scipy.special.polygamma, 1),
}


def _elementwise(node: Apply) -> Callable[..., Any] | None:
    op, dtype = node.op.scalar_op, node.outputs[0].dtype
    if isinstance(op, scalar.Cast):
        return lambda x: x.astype(dtype)
    if isinstance(op, scalar.Switch) and node.outputs[0].ndim == 0:
        cast = np.dtype(dtype).type
        return lambda condition, chosen, other: cast(chosen if condition else other)
    function = _ELEMENTWISE.get(type(op))
    if function is None and (spec := getattr(op, "nfunc_spec", None)):
        function = getattr(scipy.special if spec[0].startswith("scipy.special.") else np, spec[0].split(".")[-1], None)
    if function is None:
        return None
    if isinstance(op, scalar.Add | scalar.Mul) and len(node.inputs) != 2:
        # Smallest first, so that only the last operations touch the data's full size.
        order = sorted(range(len(node.inputs)), key=lambda place: -sum(node.inputs[place].type.broadcastable))
        pairwise = function
        function = lambda *terms: functools.reduce(pairwise, [terms[place] for place in order])  # noqa: E731
    operands = node.inputs[isinstance(op, scalar.Switch) :]
    if dtype != "bool" and any(each.dtype != dtype for each in operands):
        # NumPy would take the log of a small integer in half precision.
        exact = function
        return lambda *values: exact(*(value.astype(dtype, copy=False) for value in values))
    return function


def _array_form(node: Apply) -> Callable[..., Any] | None:
    """A NumPy function for a node whose own Python implementation would be slow."""
    op = node.op
    if isinstance(op, Elemwise):
        return _elementwise(node)
    if isinstance(op, DimShuffle):
        order = [*op.shuffle, *op.drop]
        index = tuple(None if at == "x" else slice(None) for at in op.new_order)
        return lambda x: np.asarray(x).transpose(order)[index + (0,) * len(op.drop)]
    if isinstance(op, CAReduce) and isinstance(op.scalar_op, scalar.Add):
        return functools.partial(np.add.reduce, axis=op.axis, dtype=node.outputs[0].dtype)
    core = op.core_op if isinstance(op, Blockwise) else op
    kind = type(core).__name__
    if kind == "CheckParameterValue":
        # Outside a log density, as in a transform, an invalid parameter shows as a value that is not finite.
        return lambda value, *_: value
    if kind == "Dot":
        return _matmul
    if kind == "MakeVector":
        dtype = node.outputs[0].dtype
        if core is op:
            return lambda *values: np.array(values, dtype)
        return lambda *values: np.stack(np.broadcast_arrays(*values), axis=-1).astype(dtype)
    if core is not op and kind == "Join":
        return functools.partial(_join, op.batch_ndim(node), core.axis)
    if core is not op and kind == "Split" and all(node.inputs[1].type.broadcastable[:-1]):
        axis = op.batch_ndim(node) + core.axis
        return lambda whole, sizes: np.split(whole, np.cumsum(sizes)[:-1], axis) if len(node.outputs) > 1 else whole
    if kind == "Cholesky":
        return functools.partial(_cholesky, core.lower)
    if kind == "SolveTriangular":
        return functools.partial(_solve_triangular, core)
    return None


def _own_form(node: Apply) -> Callable[..., Any]:
    def perform(*values: Any) -> Any:
        cells: list[list[Any]] = [[None] for _ in node.outputs]
        arrays = [
            np.asarray(value) if hasattr(each.type, "ndim") else value for each, value in zip(node.inputs, values)
        ]
        node.op.perform(node, arrays, cells)
        return cells[0][0] if len(cells) == 1 else [cell[0] for cell in cells]

    return perform


def _run(steps: Sequence[Step], slots: list[Any]) -> None:
    for function, sources, target in steps:
        if len(sources) == 2:
            slots[target] = function(slots[sources[0]], slots[sources[1]])
        elif len(sources) == 1:
            slots[target] = function(slots[sources[0]])
        else:
            slots[target] = function(*[slots[source] for source in sources])


def _inline(graph: FunctionGraph, only: Sequence[str] = ()) -> bool:
    """Open up operations that wrap a graph, which would compile machine code and loop over a batch."""
    opened = False
    for node in graph.toposort():
        core = getattr(node.op, "core_op", node.op)
        if isinstance(core, OpFromGraph) and (not only or type(core).__name__ in only):
            inner = core.fgraph.unfreeze()
            values = vectorize_graph(inner.outputs, dict(zip(inner.inputs, node.inputs)))
            for old, new in zip(node.outputs, values):
                padded = atleast_Nd(new, n=old.ndim) if hasattr(old, "ndim") else new
                graph.replace(old, padded, import_missing=True)
            opened = True
    return opened


class NumpyFunction:
    """A graph of `inputs`, which change at every call, and `data`, which are bound once for many calls."""

    def __init__(self, inputs: Sequence[Variable], data: Sequence[Variable], outputs: Sequence[Variable]) -> None:
        graph = FunctionGraph([*inputs, *data], list(outputs), clone=True)
        # Others, such as log-sum-exp, must meet the stabilising rewrites whole.
        _inline(graph, only=("OpFromGraph", "Pad", "AllocDiag"))
        _REWRITER.rewrite(graph)
        while _inline(graph):
            _TIDIER.rewrite(graph)
        nodes = graph.toposort()
        self._inputs = len(inputs)
        self._slots: list[Any] = [None] * len(graph.inputs)
        self._once: list[Step] = []
        self._each_call: list[Step] = []
        slot_of = {variable: slot for slot, variable in enumerate(graph.inputs)}
        changing = set(graph.inputs[: len(inputs)])
        last_use = {variable: node for node in nodes for variable in node.inputs}
        # Reusing a slot frees its array, which keeps a batch's working set in the cache.
        free: list[int] = []

        def place(variable: Variable, reuse: bool = False) -> int:
            if variable not in slot_of:
                slot_of[variable] = free.pop() if reuse and free else len(self._slots)
                if slot_of[variable] == len(self._slots):
                    constant = variable.data if isinstance(variable, Constant) else None
                    self._slots.append(constant[()] if isinstance(constant, np.ndarray) else constant)
            return slot_of[variable]

        for node in nodes:
            sources = [place(variable) for variable in node.inputs]
            varies = not changing.isdisjoint(node.inputs)
            steps = self._each_call if varies else self._once
            if varies:
                spent = [each for each in dict.fromkeys(node.inputs) if each in changing and last_use[each] is node]
                free += [slot_of[each] for each in spent if each not in graph.outputs]
                changing.update(node.outputs)
            function = _array_form(node) or _own_form(node)
            if len(node.outputs) == 1:
                steps.append((function, sources, place(node.outputs[0], varies)))
                continue
            steps.append((function, sources, bundle := place(node)))
            steps += [(operator.itemgetter(at), [bundle], place(each, varies)) for at, each in enumerate(node.outputs)]
        self._outputs = [place(variable) for variable in graph.outputs]

    def __len__(self) -> int:
        return len(self._each_call)

    def _prepared(self, data: Sequence[Any]) -> list[Any]:
        slots = self._slots.copy()
        slots[self._inputs : self._inputs + len(data)] = data
        with np.errstate(all="ignore"):
            _run(self._once, slots)
        return slots

    def bind(self, data: Sequence[Any]) -> Callable[..., list[Any]]:
        """Do the work that depends on the data alone, and return the function of the inputs."""
        prepared = self._prepared(data)

        @np.errstate(all="ignore")
        def call(*inputs: Any) -> list[Any]:
            slots = prepared.copy()
            slots[: self._inputs] = inputs
            _run(self._each_call, slots)
            return [slots[slot] for slot in self._outputs]

        return call

    @np.errstate(all="ignore")
    def sizes(self, data: Sequence[Any], inputs: Sequence[Any]) -> np.ndarray:
        """Return the number of elements in each intermediate result of one call."""
        slots = self._prepared(data)
        slots[: self._inputs] = inputs
        sizes = [0]
        for step in self._each_call:
            _run([step], slots)
            sizes.append(getattr(slots[step[2]], "size", 0))
        return np.array(sizes)
