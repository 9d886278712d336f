"""The terms of a model, by R's algebra of formulas (Wilkinson and Rogers, 1973)."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from bfcheck.problems.data.estimates import MAX_PARAMETERS
from bfcheck.problems.formulas.syntax import Expression, sides
from bfcheck.support.errors import InputError

#: The variables whose product is one term.
type Term = frozenset[Expression]

#: Each term has at least one parameter, so more could never be fitted.
MAX_TERMS = MAX_PARAMETERS
_ALGEBRA = ("+", "-", "*", "/", ":", "^", "%in%")
_SIGNS = ("+", "-")
_DOT = Expression.column(".")


@dataclass(frozen=True)
class Formula:
    """An outcome and its terms, lowest order first. Each term's variables stand in the order of their first use."""

    outcome: Expression
    terms: tuple[tuple[Expression, ...], ...]
    intercept: bool
    #: Variables that were only subtracted, such as z in `y ~ . - z`.
    removed: tuple[Expression, ...] = ()

    @property
    def predictors(self) -> list[Expression]:
        """The variables on the right, each once."""
        return list(dict.fromkeys(variable for term in self.terms for variable in term))


def _distinct(terms: Iterable[Term]) -> list[Term]:
    found: dict[Term, None] = {}
    for term in terms:
        found[term] = None
        if len(found) > MAX_TERMS:
            raise InputError(f"The formula has more than {MAX_TERMS} terms, the limit on parameters. Cross fewer.")
    return list(found)


def _crossed(left: list[Term], right: list[Term]) -> list[Term]:
    return _distinct(first | second for first in left for second in right)


def _is_algebra(node: Expression, operators: Sequence[str] = _ALGEBRA) -> bool:
    return node.kind == "operator" and node.head in operators


class _Expansion:
    """Expands the right side, and notes the intercept and the order of the variables on its way."""

    def __init__(self, dot: Sequence[Expression]) -> None:
        self._dot = dot
        self.intercept = True
        self.variables: dict[Expression, None] = {}

    def terms(self, node: Expression, subtracted: bool = False) -> list[Term]:
        node = node.without_parentheses()
        if _is_algebra(node, _SIGNS):
            return self._sum(node, subtracted)
        if _is_algebra(node):
            return self._power(node) if node.head == "^" else self._product(node)
        if node.kind == "constant":
            if node.head not in (0, 1):
                raise InputError(f"{node.text} is no term. Put arithmetic inside I(), and a name inside back quotes.")
            self.intercept = (node.head == 1) != subtracted
            return []
        if node.head == "|" and node.kind == "operator":
            raise InputError(
                f"({node.text}) is a random effect, which a linear model cannot have. Make its groups a factor, or "
                f"fit a mixed model and pass that fit. For a logical 'or', write I({node.text})."
            )
        variables = self._dot if node == _DOT else [node]
        self.variables |= dict.fromkeys(variables)
        return [frozenset([variable]) for variable in variables]

    def _sum(self, node: Expression, subtracted: bool) -> list[Term]:
        # A loop, since a sum of hundreds of predictors is as many levels deep.
        steps = []
        while _is_algebra(node, _SIGNS) and len(node.arguments) == 2:
            steps.append((node.head, node.arguments[1]))
            node = node.arguments[0]
        steps.append((node.head, node.arguments[0]) if _is_algebra(node, _SIGNS) else ("+", node))
        total: list[Term] = []
        for sign, part in reversed(steps):
            terms = self.terms(part, subtracted != (sign == "-"))
            if sign == "+":
                total = _distinct(total + terms)
            elif terms and not set(terms) & set(total):
                raise InputError(
                    f"'- {part.text}' removes a term that the model does not have. For a difference write "
                    "I(a - b), and put a name with a hyphen inside back quotes."
                )
            else:
                total = [term for term in total if term not in terms]
        return total

    def _operand(self, node: Expression, whole: Expression) -> list[Term]:
        constants = [part for part in self._summands(node) if part.kind == "constant"]
        if constants:
            raise InputError(f"'{whole.text}' crosses terms with a number. For arithmetic write I({whole.text}).")
        return self.terms(node)

    def _summands(self, node: Expression) -> Iterator[Expression]:
        waiting = [node]
        while waiting:
            part = waiting.pop().without_parentheses()
            if _is_algebra(part, _SIGNS):
                waiting += part.arguments
            else:
                yield part

    def _product(self, node: Expression) -> list[Term]:
        left, right = (self._operand(side, node) for side in node.arguments)
        if left == right and len(left) == 1:
            raise InputError(f"'{node.text}' is just one term in a formula. For a square write I(x^2).")
        if node.head == "*":
            return _distinct(left + right + _crossed(left, right))
        if node.head == "/":
            return _distinct(left + _crossed([frozenset().union(*left)], right))
        return _crossed(left, right if node.head == ":" else [frozenset().union(*right)])

    def _power(self, node: Expression) -> list[Term]:
        base, order = self._operand(node.arguments[0], node), node.arguments[1].without_parentheses().head
        if len(base) < 2 or not isinstance(order, float) or order < 1 or order % 1:
            raise InputError(
                f"In a formula, '^' crosses the terms of a sum, as in (a + b + c)^2. For a power write I({node.text})."
            )
        terms = base
        for _ in range(min(int(order), len(base)) - 1):
            terms = _crossed(base, terms)
        return terms


def expand(formula: str, columns: Iterable[str]) -> Formula:
    """Return the model that a formula describes. '.' stands for those of `columns` that the outcome does not use."""
    dot = tuple(columns) if has_dot(formula) else ()
    return _expand(formula, dot)


@lru_cache(maxsize=64)
def _expand(formula: str, columns: tuple[str, ...]) -> Formula:
    outcome, right = sides(formula)
    in_outcome = {part for part in outcome.parts() if part.kind == "name"}
    expansion = _Expansion([each for each in map(Expression.column, columns) if each not in in_outcome])
    try:
        terms = sorted(expansion.terms(right), key=len)
    except RecursionError:
        raise InputError("The formula chains too many operators. Simplify it.") from None
    kept = set().union(*terms)
    if outcome.without_parentheses() in kept:
        raise InputError(f"{outcome.text} stands on both sides of '~'. Remove it from the right.")
    place = {variable: at for at, variable in enumerate(expansion.variables)}
    # Equal variables may have been typed differently. Each is named as it was first typed.
    first = {variable: variable for variable in expansion.variables}
    return Formula(
        outcome.without_parentheses(),
        tuple(tuple(first[each] for each in sorted(term, key=place.__getitem__)) for term in terms),
        expansion.intercept,
        tuple(variable for variable in expansion.variables if variable not in kept),
    )


def has_dot(formula: str) -> bool:
    """Whether a formula asks for all other columns."""
    return any(part.kind == "name" and part.head == "." for part in sides(formula)[1].parts())


def variables_in(right: Expression) -> Iterator[Expression]:
    """The variables that the right side names, without expanding it."""
    waiting = [right]
    while waiting:
        node = waiting.pop().without_parentheses()
        if _is_algebra(node):
            waiting += reversed(node.arguments)
        elif node.kind != "constant" and node != _DOT:
            yield node
