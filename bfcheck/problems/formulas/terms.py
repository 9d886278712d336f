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
_BAR = ("|",)
_DOT = Expression.column(".")


@dataclass(frozen=True)
class Formula:
    """An outcome and its terms, lowest order first. Each term's variables stand in the order of their first use."""

    outcome: Expression
    terms: tuple[tuple[Expression, ...], ...]
    intercept: bool
    #: Variables that were only subtracted, such as z in `y ~ . - z`.
    removed: tuple[Expression, ...] = ()
    #: Each random effect's term, which is empty for an intercept, and the variables whose cells are its groups.
    random: tuple[tuple[tuple[Expression, ...], tuple[Expression, ...]], ...] = ()

    @property
    def predictors(self) -> list[Expression]:
        """The variables on the right, each once."""
        terms = [*self.terms, *(part for each in self.random for part in each)]
        return list(dict.fromkeys(variable for term in terms for variable in term))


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

    def __init__(self, dot: Sequence[Expression], mixed: bool = False) -> None:
        self._dot, self._mixed = dot, mixed
        self.random: list[tuple[Term, Term]] = []
        self.intercept = True
        self.variables: dict[Expression, None] = {}

    def terms(self, node: Expression, subtracted: bool = False) -> list[Term]:
        if (
            self._mixed
            and node.kind == "group"
            and not subtracted
            and _is_algebra(bar := node.without_parentheses(), _BAR)
        ):
            self._add_random(*bar.arguments)
            return []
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
                f"({node.text}) is a random effect, which only model_average (bfcheck anova) takes, as a term "
                "of its own in parentheses. Else make its groups a factor, or pass a mixed model's fit. For a "
                f"logical 'or', write I({node.text})."
            )
        variables = self._dot if node == _DOT else [node]
        self.variables |= dict.fromkeys(variables)
        return [frozenset([variable]) for variable in variables]

    def _add_random(self, effects: Expression, groups: Expression) -> None:
        inner = _Expansion([])
        slopes = inner.terms(effects)
        slopes = [frozenset[Expression]()] * inner.intercept + sorted(slopes, key=len)
        self.random += [(slope, group) for group in inner._operand(groups, groups) for slope in slopes]
        self.variables |= inner.variables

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
        if any(_is_algebra(part, _BAR) for part in self._summands(node)):
            raise InputError(f"'{whole.text}' crosses a random effect. Write its slopes inside it, as in (1 + a | id).")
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


def expand(formula: str, columns: Iterable[str], mixed: bool = False) -> Formula:
    """Return the model that a formula describes. '.' stands for those of `columns` that the outcome does not use.

    Only a `mixed` model may have random effects.
    """
    dot = tuple(columns) if has_dot(formula) else ()
    return _expand(formula, dot, mixed)


@lru_cache(maxsize=64)
def _expand(formula: str, columns: tuple[str, ...], mixed: bool) -> Formula:
    outcome, right = sides(formula)
    in_outcome = {part for part in outcome.parts() if part.kind == "name"}
    groups = {each for part in right.parts() if mixed and _is_algebra(part, _BAR) for each in part.arguments[1].parts()}
    expansion = _Expansion([each for each in map(Expression.column, columns) if each not in in_outcome | groups], mixed)
    try:
        terms = sorted(expansion.terms(right), key=len)
    except RecursionError:
        raise InputError("The formula chains too many operators. Simplify it.") from None
    kept = set().union(*terms, *(part for each in expansion.random for part in each))
    if outcome.without_parentheses() in kept:
        raise InputError(f"{outcome.text} stands on both sides of '~'. Remove it from the right.")
    place = {variable: at for at, variable in enumerate(expansion.variables)}
    # Equal variables may have been typed differently. Each is named as it was first typed.
    first = {variable: variable for variable in expansion.variables}

    def in_order(term: Term) -> tuple[Expression, ...]:
        return tuple(first[each] for each in sorted(term, key=place.__getitem__))

    return Formula(
        outcome.without_parentheses(),
        tuple(map(in_order, terms)),
        expansion.intercept,
        tuple(variable for variable in expansion.variables if variable not in kept),
        tuple((in_order(slope), in_order(group)) for slope, group in dict.fromkeys(expansion.random)),
    )


def has_dot(formula: str) -> bool:
    """Whether a formula asks for all other columns."""
    return any(part.kind == "name" and part.head == "." for part in sides(formula)[1].parts())


def as_labels(variable: Expression) -> Expression:
    """A variable whose values only name groups, whatever their type."""
    return Expression("call", "factor", (variable,), text=f"factor({variable.text})")


def variables_in(right: Expression) -> Iterator[Expression]:
    """The variables that the right side names, without expanding it."""
    waiting = [right]
    while waiting:
        node = waiting.pop().without_parentheses()
        if _is_algebra(node, _BAR):
            waiting += [*map(as_labels, variables_in(node.arguments[1])), node.arguments[0]]
        elif _is_algebra(node):
            waiting += reversed(node.arguments)
        elif node.head == "Error" and node.arguments:
            raise InputError("Error() is aov's way to name subjects. Write (1 | id) instead, with bfcheck anova.")
        elif node.kind != "constant" and node != _DOT:
            yield node
