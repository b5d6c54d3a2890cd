"""Figures in one style, saved atomically."""

import io
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..files import PathLike, check_writable, write
from ..text import printable

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C"]
_FORMATS = {".png": {}, ".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


def label(text: object) -> str:
    """Users' text, safe from matplotlib's maths and from its rule that hides a legend entry starting with _."""
    shown = printable(text)[:60].replace("$", r"\$")
    return " " + shown if shown.startswith("_") else shown


def canvas(width: float, height: float, rows: int = 1, columns: int = 1) -> tuple[Any, list[Any]]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    for one in axes:
        one.tick_params(labelsize=8)
    return figure, axes


def check_picture(path: PathLike) -> None:
    if Path(path).suffix.lower() not in _FORMATS:
        raise InputError(f"cannot tell the picture format of {path}: end its name in {', '.join(_FORMATS)}")
    check_writable(path)


def finish(figure: Any, path: PathLike | None) -> Any:
    if path is not None:
        check_picture(path)
        suffix, buffer = Path(path).suffix.lower(), io.BytesIO()
        figure.savefig(buffer, format=suffix[1:], dpi=160, metadata=_FORMATS[suffix])
        write(path, buffer.getvalue())
    return figure
