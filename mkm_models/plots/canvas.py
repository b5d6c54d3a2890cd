"""Figures in one style, saved atomically."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..files import PathLike, check_writable, write
from ..text import printable

if TYPE_CHECKING:  # matplotlib is slow to import
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C"]
LONGEST_LABEL = 60  # characters
DOTS_AN_INCH = 160
_MARKERS = "os^DvP*X"
_DASHES = ["-", "--", ":", "-.", (0, (8, 2)), (0, (3, 1, 1, 1, 1, 1))]
_FORMATS = {".png": {}, ".pdf": {"CreationDate": None}, ".svg": {"Date": None}}


def label(text: object) -> str:
    """Users' text, safe from matplotlib's maths and from its rule that hides a legend entry starting with _."""
    shown = printable(text)[:LONGEST_LABEL].replace("$", r"\$")
    return " " + shown if shown.startswith("_") else shown


def styles(methods: Sequence[str]) -> list[dict[str, Any]]:
    """For "formulation / solver": a colour and a marker for the first part, and a dash for the rest.

    So the curves differ in black and white too.
    """
    parts = [method.partition(" / ")[::2] for method in methods]
    formulations, solvers = (list(dict.fromkeys(part)) for part in zip(*parts))
    return [
        {
            "color": COLOURS[formulations.index(formulation) % len(COLOURS)],
            "marker": _MARKERS[formulations.index(formulation) % len(_MARKERS)],
            "markersize": 4.5,
            "linestyle": _DASHES[solvers.index(solver) % len(_DASHES)],
        }
        for formulation, solver in parts
    ]


def canvas(width: float, height: float, rows: int = 1, columns: int = 1) -> "tuple[Figure, list[Axes]]":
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


def finish(figure: "Figure", path: PathLike | None) -> "Figure":
    if path is not None:
        check_picture(path)
        suffix = Path(path).suffix.lower()
        buffer = io.BytesIO()
        figure.savefig(buffer, format=suffix[1:], dpi=DOTS_AN_INCH, metadata=_FORMATS[suffix])
        write(path, buffer.getvalue())
    return figure
