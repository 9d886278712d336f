"""Plants one small fault at a time in the live code: a swapped operator or a changed constant."""

import ast
import gc
import signal
import sys
import types
from collections import defaultdict
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tests.conftest import ROOT

SWAPS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.Pow: ast.Mult,
    ast.USub: ast.UAdd,
}
SWAPS |= {
    ast.Lt: ast.Gt,
    ast.Gt: ast.Lt,
    ast.LtE: ast.GtE,
    ast.GtE: ast.LtE,
    ast.Eq: ast.NotEq,
    ast.And: ast.Or,
    ast.Or: ast.And,
}
FOLDER = str(ROOT / "bfcheck" / "closed_form")


def clear_caches():
    for name, module in list(sys.modules.items()):
        for each in vars(module).values() if name.startswith("bfcheck.closed_form") else ():
            getattr(each, "cache_clear", lambda: None)()


def executed_lines(call):
    """The lines of the closed form that a call runs, by file."""
    lines = defaultdict(set)

    def trace(frame, event, _):
        if frame.f_code.co_filename.startswith(FOLDER):
            if event == "line":
                lines[frame.f_code.co_filename].add(frame.f_lineno)
            return trace
        return None

    clear_caches()
    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(None)
    return lines


def _mutate(node):
    """Change a node in place, and say how; None if it has no mutant."""
    if isinstance(node, ast.BinOp | ast.AugAssign | ast.UnaryOp | ast.BoolOp) and type(node.op) in SWAPS:
        node.op = SWAPS[type(node.op)]()
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
        node.ops[0] = SWAPS[type(node.ops[0])]()
    elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
        node.value = node.value + 1 if isinstance(node.value, int) else 2 * node.value or 1.0
    else:
        return None
    return ast.unparse(node)


def faults(lines):
    """Each possible fault on these lines, as its file and its node's place in the file's tree."""
    return [
        (path, place)
        for path in sorted(lines)
        for place, node in enumerate(list(ast.walk(ast.parse(Path(path).read_text()))))
        if getattr(node, "lineno", 0) in lines[path] and _mutate(node)
    ]


def _codes(code):
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield each
            yield from _codes(each)


@cache
def _live_functions():
    found = (each for each in gc.get_objects() if type(each) is types.FunctionType)
    return [
        each for each in found if each.__code__.co_filename.startswith(FOLDER) and "<" not in each.__code__.co_qualname
    ]


@contextmanager
def planted(path, place):
    """Swap the code of a file's functions, so that every name that they were imported under has the fault."""
    tree = ast.parse(Path(path).read_text())
    node = list(ast.walk(tree))[place]
    description = f"{Path(path).name}:{node.lineno}: {ast.unparse(node)} -> {_mutate(node)}"
    mutants = {each.co_qualname: each for each in _codes(compile(tree, path, "exec"))}
    originals = {each: each.__code__ for each in _live_functions() if each.__code__.co_filename == path}
    for function, code in originals.items():
        function.__code__ = mutants[code.co_qualname]
    clear_caches()
    try:
        yield description
    finally:
        for function, code in originals.items():
            function.__code__ = code
        clear_caches()


@contextmanager
def time_limit(seconds):
    """A fault may keep a loop from ending."""

    def stop(*_):
        raise TimeoutError

    previous = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
