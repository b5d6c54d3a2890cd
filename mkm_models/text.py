"""Keeping users' text inert in every place where we print it."""

import csv
import html
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # all but the tab and the newline
_PLAIN_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")


def printable(text: object) -> str:
    """One line without control characters, so that it cannot steer a terminal."""
    return "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in str(text))


def latex(text: object) -> str:
    return "".join(_LATEX.get(char, char) for char in printable(text))


def markdown(text: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&])", r"\\\1", printable(text))


def _cell(value: Any) -> Any:
    """A spreadsheet runs text that starts with = + - or @. A leading apostrophe keeps it text."""
    if isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") and not _PLAIN_NUMBER.fullmatch(value):
        return "'" + value
    return "" if value is None or value != value else value


def csv_text(header: Sequence[str] | None, rows: Iterable[Sequence[Any]], delimiter: str = ",") -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n", delimiter=delimiter)
    for row in rows if header is None else [header, *rows]:
        writer.writerow(
            [
                _cell(_CONTROL.sub("\ufffd", value.replace("\r", " ")) if isinstance(value, str) else value)
                for value in row
            ]
        )
    return out.getvalue()


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few of `items`, for a message."""
    shown = [printable(item)[:40] for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def number(value: Any) -> str:
    """A table cell: six significant digits for a float, a dash for nothing."""
    if value is None or value != value:
        return "-"
    return f"{value + 0.0:.6g}" if isinstance(value, float) else str(value)


def html_table(title: str, rows: Mapping[str, Any]) -> str:
    """Names and values, for a notebook."""
    body = "".join(
        f'<tr><th style="text-align:left">{html.escape(name)}</th>'
        f'<td style="text-align:left">{html.escape(number(value))}</td></tr>'
        for name, value in rows.items()
        if value is not None
    )
    return f'<table class="tex2jax_ignore mathjax_ignore"><caption>{html.escape(title)}</caption>{body}</table>'


def html_maths(latex: str) -> str:
    """Display mathematics, which a notebook renders."""
    return f"<div>$${html.escape(latex, quote=False)}$$</div>" if latex else ""
