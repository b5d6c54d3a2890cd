"""How a tool's answer is shown: as text, as tables in a notebook, and as JSON."""

import abc
import html

import pandas as pd

from ..text import html_table, number, printable

SHOWN_LINES = 40  # of a table; the attribute that it comes from has them all


class Report(abc.ABC):
    title: str

    @abc.abstractmethod
    def facts(self) -> dict[str, object]:
        """The answer in a few named lines. Those that are None are not shown."""

    @abc.abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """The details, by caption."""

    @abc.abstractmethod
    def summary(self) -> dict[str, object]:
        """The whole answer, in the types of JSON."""

    def shown_tables(self) -> dict[str, pd.DataFrame]:
        shown = {}
        for caption, table in self.tables().items():
            if len(table) > SHOWN_LINES:
                shown[f"{caption} (the first {SHOWN_LINES} of {len(table):,})"] = table.head(SHOWN_LINES)
            elif len(table):
                shown[caption] = table
        return shown

    def __repr__(self) -> str:
        lines = [printable(self.title)]
        lines += [printable(f"{name}: {number(value)}") for name, value in self.facts().items() if value is not None]
        for caption, table in self.shown_tables().items():
            lines += ["", printable(caption), *_aligned(_as_text(table))]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        parts = [html_table(self.title, self.facts())]
        for caption, table in self.shown_tables().items():
            with pd.option_context("display.max_colwidth", None):
                body = _as_text(table).to_html(index=False, classes="tex2jax_ignore mathjax_ignore")
            parts.append(f"<p><b>{html.escape(caption)}</b></p>{body}")
        return "".join(parts)


def _aligned(table: pd.DataFrame) -> list[str]:
    rows = [[printable(title) for title in table.columns], *table.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths)).rstrip() for row in rows]


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(lambda value: printable(number(value)))
