"""From the text of hypotheses to linear constraints with exact coefficients."""

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import lark

from bfcheck.problems.hypotheses.names import BARE_NAME, Names, names_listing, pasteable
from bfcheck.support.errors import InputError

MAX_LENGTH = 20_000
MAX_NESTING = 50
MAX_HYPOTHESES = 200
MAX_CONSTRAINTS = 1_000

#: The key of a linear form's constant. No parameter has an empty name.
ONE = ""
#: A linear form: the coefficient of each name, and of ONE. Zeros are left out.
type Form = dict[str, Fraction]

_GRAMMAR = r"""
    start: [hypothesis] (SEPARATOR [hypothesis])*
    hypothesis: chain (_AND chain)*
    chain: sum (RELATION sum)+
    ?sum: product | sum SIGN product -> add
    ?product: signed | product TIMES signed -> multiply
    ?signed: atom | SIGN signed -> sign | number name -> implicit_product
    ?atom: number | name | "(" sum ("," sum)* ")" -> group
    number: NUMBER
    name: NAME | QUOTED

    SEPARATOR: /[;\n]/
    _AND: /&&?/
    RELATION: /[<>=]=?|[≤≥]/
    SIGN: /[-+−]/
    TIMES: /[*\/]/
    NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
    NAME: /BARE_NAME/
    QUOTED: /`[^`]+`/
    %ignore /[^\S\n]+/
""".replace("BARE_NAME", BARE_NAME)


class Constraint(NamedTuple):
    """`form` = 0, `form` > 0 or `form` >= 0, and the chain of the user's text that it comes from."""

    form: Form
    relation: str
    source: str


def combine(left: Form, right: Form, factor: Fraction | int = 1) -> Form:
    """Return left + factor * right."""
    total = dict(left)
    for name, value in right.items():
        total[name] = total.get(name, 0) + factor * value
        if not total[name]:
            del total[name]
    return total


def _pointed(text: str, place: int | None, problem: str) -> InputError:
    place = place or 0
    start = max(text.rfind("\n", 0, place) + 1, place - 40)
    line = text[start : place + 30].split("\n")[0].replace("\t", " ")
    return InputError(f"{problem} at character {place + 1} of the hypotheses:\n  {line}\n  {' ' * (place - start)}^")


@lark.v_args(inline=True)
class _Builder(lark.visitors.Transformer_NonRecursive):
    """Each expression becomes a list of forms: more than one where it has a comma list."""

    def __init__(self, text: str, names: Names) -> None:
        super().__init__(visit_tokens=False)
        self.text, self.names, self.constraints = text, names, 0

    def _pairs(self, left: list[Form], right: list[Form], so_far: int = 0) -> list[tuple[Form, Form]]:
        if so_far + len(left) * len(right) > MAX_CONSTRAINTS:
            raise InputError(f"The hypotheses expand to more than {MAX_CONSTRAINTS:,} constraints. Test fewer at once.")
        return [(first, second) for first in left for second in right]

    def number(self, token: lark.Token) -> list[Form]:
        if len(token) > 60 or abs(int(token.lower().partition("e")[2] or 0)) > 150:
            raise _pointed(self.text, token.start_pos, "A number out of range (60 digits, exponent 150)")
        return [combine({}, {ONE: Fraction(str(token))})]

    def name(self, token: lark.Token) -> list[Form]:
        return [{self.names.parameter(token.strip("`")): Fraction(1)}]

    def group(self, *members: list[Form]) -> list[Form]:
        return [form for member in members for form in member]

    def sign(self, token: lark.Token, forms: list[Form]) -> list[Form]:
        return self.add([{}], token, forms)

    def add(self, left: list[Form], token: lark.Token, right: list[Form]) -> list[Form]:
        return [combine(first, second, 1 if token == "+" else -1) for first, second in self._pairs(left, right)]

    def implicit_product(self, factor: list[Form], name: list[Form]) -> list[Form]:
        return [combine({}, name[0], factor[0].get(ONE, 0))]

    def multiply(self, left: list[Form], token: lark.Token, right: list[Form]) -> list[Form]:
        products = []
        for form, factor in self._pairs(left, right):
            if token == "*" and set(factor) - {ONE}:
                form, factor = factor, form
            if set(factor) - {ONE}:
                raise _pointed(
                    self.text, token.start_pos, "Constraints must be linear, but parameters are multiplied or divided"
                )
            if token == "/" and not factor:
                raise _pointed(self.text, token.start_pos, "Division by zero")
            products.append(combine({}, form, factor.get(ONE, 0) if token == "*" else 1 / factor[ONE]))
            if any(max(abs(value.numerator), value.denominator) > 10**150 for value in products[-1].values()):
                raise _pointed(self.text, token.start_pos, "A coefficient out of range (exponent 150)")
        return products

    @lark.v_args(meta=True)
    def chain(self, meta: Any, parts: list[Any]) -> list[Constraint]:
        source = re.sub(r"(`[^`]*`)|\s+", lambda found: found[1] or " ", self.text[meta.start_pos : meta.end_pos])
        constraints = []
        for left, token, right in zip(parts[::2], parts[1::2], parts[2::2]):
            relation = {"==": "=", "<": ">", "<=": ">=", "≤": ">=", "≥": ">="}.get(token, str(token))
            for pair in self._pairs(left, right, self.constraints):
                high, low = pair[::-1] if token[0] in "<≤" else pair
                constraints.append(Constraint(combine(high, low, -1), relation, source))
                self.constraints += 1
        return constraints

    def hypothesis(self, *chains: list[Constraint]) -> list[Constraint]:
        return [constraint for chain in chains for constraint in chain]

    def start(self, *parts: Any) -> list[list[Constraint]]:
        return [part for part in parts if isinstance(part, list)]


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, parser="lalr", lexer="basic", propagate_positions=True)


def _joined(text: str) -> str:
    """Make spaces of the line breaks that end no hypothesis: those in parentheses, or beside & or a relation."""
    pieces, depth = [], 0
    for piece in re.split(r"(`[^`]*`|[()]|\s*[&<>=≤≥]\s*)", text):
        depth += (piece == "(") - (piece == ")")
        continues = depth > 0 or piece.strip() in tuple("&<>=≤≥")
        pieces.append(re.sub(r"[\r\n]", " ", piece) if continues and not piece.startswith("`") else piece)
    return "".join(pieces)


def parse(text: str, names: Mapping[str, str]) -> list[list[Constraint]]:
    """Return each hypothesis as its constraints. `names` maps what may be written to the parameter it means."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"The hypotheses have {len(text):,} characters, and the limit is {MAX_LENGTH:,}.")
    if max(accumulate(1 if mark == "(" else -1 for mark in re.findall("[()]", text)), default=0) > MAX_NESTING:
        raise InputError(f"Parentheses are nested more than {MAX_NESTING} deep. Remove some.")
    known = Names(names)
    known.require_quoted(text)
    try:
        tree = _parser().parse(text := _joined(text))
    except lark.UnexpectedInput as error:
        token = getattr(error, "token", None)
        if token is not None and token.type in ("$END", "SEPARATOR"):
            place = len(text.rstrip()) if token.type == "$END" else token.start_pos
            raise _pointed(text, place, "Syntax error: a comparison such as 'a > b' is unfinished") from None
        place = error.pos_in_stream or 0
        problem = _pointed(text, place, f"Syntax error: unexpected {str(token or text[place])!r}")
        quoted = [name for name in names if pasteable(name) != name]
        hint = f"\nA name with a symbol needs back quotes: {names_listing(quoted)}." if quoted else ""
        raise InputError(f"{problem}{hint}") from None
    try:
        hypotheses = _Builder(text, known).transform(tree)
    except lark.exceptions.VisitError as error:
        raise error.orig_exc from None
    if not 1 <= len(hypotheses) <= MAX_HYPOTHESES:
        raise InputError(f"There are {len(hypotheses)} hypotheses. Give 1 to {MAX_HYPOTHESES}, such as 'a > b; a = b'.")
    return hypotheses
