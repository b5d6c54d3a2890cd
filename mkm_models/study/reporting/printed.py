"""A table as it is printed, in Markdown or for LaTeX's booktabs. Every cell is plain text until it is written."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from ... import text

NOTHING = "-"
_NUMERAL = re.compile(r"(?<![\w.])(-?[\d.]+)e([+-]\d+)")
SMALLEST_SHARE = 1e-4  # below the default gap, a share counts as none
SMALLEST_PLAIN = 1e-3  # smaller numbers get an exponent


class Bold(str):
    """The best cell of its row or column."""

    __slots__ = ()


def rounded(value: float, digits: int = 3) -> str:
    """So many significant digits, with trailing zeros, but every digit before the point."""
    if value is None or math.isnan(value):
        return NOTHING
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if value == 0:
        return "0"
    if abs(value) < SMALLEST_PLAIN:
        return f"{value:.{digits - 2}e}"
    magnitude = math.floor(math.log10(abs(float(f"{value:.{digits}g}"))))
    return f"{value:,.{max(0, digits - 1 - magnitude)}f}"


def per_cent(share: float) -> str:
    """With one decimal, or with three for a share that would look like none."""
    if share is None or math.isnan(share):
        return NOTHING
    decimals = 3 if SMALLEST_SHARE <= share < SMALLEST_PLAIN else 1
    return f"{share:,.{decimals}%}".replace("inf%", "∞")


def _latex_cell(cell: str, is_number: bool) -> str:
    if not is_number:
        shown = text.latex(cell)
    elif cell == NOTHING:
        shown = "--"
    else:
        shown = _NUMERAL.sub(lambda found: rf"{found[1]}\ensuremath{{\cdot10^{{{int(found[2])}}}}}", text.latex(cell))
        shown = re.sub(r"(?<![\w{])-(?=[\d\\])", r"\\ensuremath{-}", shown)
    return rf"\textbf{{{shown}}}" if isinstance(cell, Bold) else shown


def _markdown_cell(cell: str) -> str:
    return f"**{text.markdown(cell)}**" if isinstance(cell, Bold) else text.markdown(cell)


@dataclass(frozen=True)
class Table:
    """`sections` are groups of rows, with a rule between them. A heading `a / b` takes two lines in LaTeX."""

    header: Sequence[str]
    sections: Sequence[Sequence[Sequence[str]]]
    numeric: Sequence[bool]
    title: str = ""
    caption: str = ""
    footer: Sequence[Sequence[str]] = field(default_factory=list)

    @property
    def rows(self) -> list[Sequence[str]]:
        return [row for section in [*self.sections, self.footer] for row in section]

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame([[str(cell) for cell in row] for row in self.rows], columns=list(self.header))

    def markdown(self) -> str:
        lines = ["| " + " | ".join(map(_markdown_cell, row)) + " |" for row in [self.header, *self.rows]]
        lines.insert(1, "|" + "".join("---:|" if is_number else "---|" for is_number in self.numeric))
        return "\n".join(lines) + "\n"

    def _latex_header(self) -> list[str]:
        parts = [heading.rpartition(" / ") for heading in self.header]
        upper = [first for first, _, _ in parts]
        lower = [second for _, _, second in parts]
        return [" & ".join(map(text.latex, line)) + r" \\" for line in (upper, lower) if any(line)]

    def latex(self) -> str:
        """A `tabular`."""
        layout = "".join("r" if is_number else "l" for is_number in self.numeric)
        lines = [rf"\begin{{tabular}}{{{layout}}}", r"\toprule", *self._latex_header()]
        for section in filter(None, [*self.sections, self.footer]):
            lines.append(r"\midrule")
            lines += [" & ".join(map(_latex_cell, row, self.numeric)) + r" \\" for row in section]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"]) + "\n"
