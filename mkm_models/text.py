"""Keeping users' text inert in every place where we print it."""

import csv
import html
import io
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

_GREEK = {
    "α": "alpha", "β": "beta", "γ": "gamma", "δ": "delta", "ε": "varepsilon", "ζ": "zeta", "η": "eta", "θ": "theta",
    "κ": "kappa", "λ": "lambda", "μ": "mu", "ν": "nu", "ξ": "xi", "π": "pi", "ρ": "rho", "σ": "sigma", "τ": "tau",
    "φ": "varphi", "χ": "chi", "ψ": "psi", "ω": "omega", "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda",
    "Π": "Pi", "Σ": "Sigma", "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega",
}  # fmt: skip
_SYMBOLS = {"±": "pm", "×": "times", "≤": "le", "≥": "ge", "∞": "infty", "≈": "approx", "†": "dagger", "·": "cdot"}
_LETTERS = {"ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "ı": "i"}
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u", "\u0307": ".",
    "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0327": "c",
}  # fmt: skip
_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: rf"\ensuremath{{\{name}}}" for char, name in (_GREEK | _SYMBOLS).items()},
    **{char: rf"\{name}{{}}" for char, name in _LETTERS.items()},
    **{char: rf"\ensuremath{{_{digit}}}" for digit, char in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "’": "'",
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # all but the tab and the newline
_PLAIN_NUMBER = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
_FORMULA = re.compile(r"'*\s*[=+\-@]")  # with any apostrophes, so that the one we add can be told from the user's
LISTED_CHARACTERS = 40  # of each item in a message


def printable(text: object) -> str:
    """One line without control characters, so that it cannot steer a terminal."""
    return "".join(char if char.isprintable() else " " if char.isspace() else "\ufffd" for char in str(text))


def _latex_character(char: str) -> str:
    """pdfLaTeX stops at a character that its fonts lack, so such a one is written as its code point."""
    if char in _LATEX:
        return _LATEX[char]
    if char.isascii():
        return char
    letter, *marks = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"


def latex(text: object) -> str:
    """Text that pdfLaTeX prints as it stands, with no package."""
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def markdown(text: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", printable(text))


def _csv_cell(value: object) -> object:
    """A spreadsheet runs text that starts with = + - or @. A leading apostrophe keeps it text."""
    if not isinstance(value, str):
        return "" if value is None or value != value else value
    value = _CONTROL.sub("\ufffd", value.replace("\r", " "))
    return "'" + value if _FORMULA.match(value) and not _PLAIN_NUMBER.fullmatch(value) else value


def from_csv_cell(cell: str) -> str:
    """The text that `csv_text` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_text(header: Sequence[str] | None, rows: Iterable[Sequence[object]], delimiter: str = ",") -> str:
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n", delimiter=delimiter)
    for row in rows if header is None else [header, *rows]:
        writer.writerow(map(_csv_cell, row))
    return out.getvalue()


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few of `items`, for a message."""
    shown = [printable(item)[:LISTED_CHARACTERS] for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def number(value: object) -> str:
    """A table cell: six significant digits for a float, a dash for nothing."""
    if value is None or value != value:
        return "-"
    return f"{value + 0.0:.6g}" if isinstance(value, float) else str(value)


def html_table(title: str, rows: Mapping[str, object]) -> str:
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
