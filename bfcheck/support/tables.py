"""How results print: lines and tables, as plain text, HTML, Markdown or LaTeX. Users' text stays text in each."""

import html
import re
from collections.abc import Sequence
from typing import NamedTuple

_LATEX = {each: f"\\{each}" for each in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "²": "$^2$",
    "−": "$-$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
}


def printable(text: str) -> str:
    """Show the control characters in users' text, so that a terminal does not obey them."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda found: ascii(found[0])[1:-1], text)


def _one_line(text: object) -> str:
    return printable(" ".join(str(text).split("\n")))


def _escaped(text: object) -> str:
    return html.escape(_one_line(text))


def _markdown(text: object) -> str:
    return re.sub(r"([\\`*_<>|$&~@]|\](?=[(\[:])|:(?=//)|(?<=www)\.)", r"\\\1", _one_line(text))


def _latex(text: object) -> str:
    return "".join(_LATEX.get(each, each) for each in _one_line(text))


class TextTable(NamedTuple):
    """A table of text. Its first column names the rows."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    #: Whether plain text shows the title too. Often the lines around it say as much.
    titled: bool = False

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines)]
        aligned = (
            "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip() for line in lines
        )
        return "\n".join([*[f"{self.title}:"] * self.titled, *aligned])

    def to_markdown(self) -> str:
        """Return a pipe table under its title."""
        lines = [
            map(_markdown, self.header),
            [":--", *["--:"] * (len(self.header) - 1)],
            *(map(_markdown, row) for row in self.rows),
        ]
        return "\n".join([_markdown(self.title), "", *(f"| {' | '.join(line)} |" for line in lines)])

    def to_latex(self) -> str:
        """Return a table environment that needs no package."""
        header, *rows = (" & ".join(map(_latex, line)) + r" \\" for line in (self.header, *self.rows))
        opening = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex(self.title)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}",
        ]
        return "\n".join([*opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", r"\end{table}"])

    def to_html(self) -> str:
        """Return the table, with its Markdown and LaTeX folded away below it."""
        header = "".join(f'<th scope="col">{_escaped(each)}</th>' for each in self.header)
        rows = "".join(
            f'<tr><th scope="row">{_escaped(name)}</th>'
            + "".join(f"<td>{_escaped(each)}</td>" for each in rest)
            + "</tr>"
            for name, *rest in self.rows
        )
        copies = "".join(
            f'<details><summary>Copy as {name}</summary><pre style="user-select: all">{html.escape(text)}</pre>'
            "</details>"
            for name, text in (("Markdown", self.to_markdown()), ("LaTeX", self.to_latex()))
        )
        return (
            f'<div class="numbers"><table><caption>{_escaped(self.title)}</caption><thead><tr>{header}</tr></thead>'
            f"<tbody>{rows}</tbody></table></div>{copies}"
        )


type Parts = list[str | TextTable]


def as_html(parts: Sequence[str | TextTable]) -> str:
    """Lines as paragraphs, with any short label in bold, and tables as tables."""

    def line(text: str) -> str:
        label, colon, rest = text.partition(": ")
        is_label = colon and len(label) <= 28 and not text.startswith(" ")
        body = f"<b>{_escaped(label)}:</b> {_escaped(rest)}" if is_label else _escaped(text.strip())
        return f'<p style="margin: 0.15em 0 0.15em {1.5 * text.startswith(" "):g}em">{body}</p>'

    return "\n".join(each.to_html() if isinstance(each, TextTable) else line(each) for each in parts if each)


class Printable:
    """A result that prints as a short report, and gives its tables as Markdown and LaTeX."""

    def parts(self) -> Parts:
        """Return the report's title, and then its lines and tables."""
        raise NotImplementedError

    def page_parts(self) -> Parts:
        """Return the same for a page or a notebook, where more of it may be tables."""
        return self.parts()

    def summary(self) -> str:
        """Return the report as plain text."""
        return "\n".join(map(str, self.parts()))

    def _tables(self) -> list[TextTable]:
        return [each for each in self.page_parts() if isinstance(each, TextTable)]

    def to_markdown(self) -> str:
        """Return the result's tables as Markdown."""
        return "\n\n".join(each.to_markdown() for each in self._tables())

    def to_latex(self) -> str:
        """Return the result's tables as LaTeX."""
        return "\n\n".join(each.to_latex() for each in self._tables())

    def __repr__(self) -> str:
        return printable(self.summary())

    def _repr_html_(self) -> str:
        title, *rest = self.page_parts()
        # These classes keep a notebook from reading users' dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{_escaped(title)}</b></p>{as_html(rest)}</div>'
