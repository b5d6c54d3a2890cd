"""Two relaxations and the integer points, seen in a plane."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..api.formulation_tools import Target, named_models
from ..files import PathLike
from ..tools.picture import FINENESS, Picture, picture
from ..tools.work import DEFAULT_SECONDS, Progress, working
from .canvas import COLOURS, canvas, check_picture, finish, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

DASHES = ["-", "--", ":", "-."]
GREY = "#C8C8C8"
FEW_PIECES = 12  # are drawn in full lines, over the outlines
MARGIN = 0.06  # of the window, on a side where everything ends


def plot_relaxations(
    first: "Target | Mapping[str, Target]",
    second: "Target | Sequence[str] | None" = None,
    *,
    x: object,
    y: object,
    path: PathLike | None = None,
    points: bool = True,
    time_limit: float = DEFAULT_SECONDS,
    progress: Progress | None = None,
) -> "Figure":
    """Draw the shadows of two relaxations, and the first model's integer points, on two variables or expressions.

    Args:
        first: As for `strength`.
        second: As for `strength`.
        x: A variable or a linear expression: in Pyomo, as text, or as a function of the model. Or `"objective"`.
        y: The same, for the vertical axis.
        path: A file to save to: `.png`, `.pdf` or `.svg`.
        points: Whether to draw the integer points, which must be few enough to list.
        time_limit: Seconds.
        progress: Called with a few words at each stage.

    Returns:
        The matplotlib figure.
    """
    if path is not None:
        check_picture(path)
    with working(time_limit, progress) as work:
        found = picture(named_models(first, second), (x, y), points, work)
    figure, (axes,) = canvas(5.6, 4.8)
    for at, (name, corners) in enumerate(found.outlines.items()):
        colour = COLOURS[at % len(COLOURS)]
        closed = np.vstack([corners, corners[:1]])
        axes.fill(*corners.T, color=colour, alpha=0.15, linewidth=0)
        axes.plot(*closed.T, color=colour, linestyle=DASHES[at % len(DASHES)], linewidth=1.8, label=label(name))
    _draw_pieces(axes, found)
    size = np.where(np.ptp(found.window, axis=1) > 0, np.ptp(found.window, axis=1), 1.0)
    limits = found.window + np.outer(size, [-1, 1]) * np.where(found.is_open, -MARGIN, MARGIN)
    axes.set(xlim=limits[0], ylim=limits[1], xlabel=label(found.labels[0]), ylabel=label(found.labels[1]))
    figure.legend(loc="outside lower center", ncols=3, fontsize=9, frameon=False)
    return finish(figure, path)


def _draw_pieces(axes: "Axes", found: Picture) -> None:
    """With continuous variables, the points of one assignment make a segment or an area."""
    smallest = 3 * FINENESS * np.ptp(found.window, axis=1)
    dots = [piece[0] for piece in found.pieces if (np.ptp(piece, axis=0) <= smallest).all()]
    width = 1.0 if len(found.pieces) <= FEW_PIECES else 0.3
    for piece in found.pieces:
        if (np.ptp(piece, axis=0) > smallest).any():
            axes.fill(*piece.T, color=GREY, linewidth=0, zorder=1.2)
            axes.fill(*piece.T, fill=False, color="black", linewidth=width, zorder=1.5 if width < 1 else 3)
    if found.pieces:
        style = {"marker": "o", "linestyle": ""} if dots else {"linewidth": 1.0}
        axes.plot(*np.reshape(dots, (-1, 2)).T, color="black", markersize=4, zorder=4, label="integer points", **style)
