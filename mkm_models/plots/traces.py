"""The incumbent and the bound against time."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..files import PathLike
from .canvas import canvas, finish, label, styles

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Rows = Sequence[Mapping[str, float | None]]
MOST_PANELS = 36
PANELS_ACROSS = 3
MARKS_APART = 0.15  # as a share of the panel's diagonal


def _column(rows: Rows, name: str) -> np.ndarray:
    return np.array([row[name] for row in rows], dtype=float)


def _zoom(axes: "Axes", runs: Mapping[str, Rows]) -> None:
    """First incumbents and first bounds can be far off, and would flatten all the rest."""
    finals = np.concatenate([_column(rows[-1:], name) for rows in runs.values() for name in ("objective", "bound")])
    if len(finals := finals[np.isfinite(finals)]):
        room = max(np.abs(finals).max(), np.ptp(finals), 1e-9)
        axes.set_ylim(max(axes.get_ylim()[0], finals.min() - 1.1 * room), min(axes.get_ylim()[1], finals.max() + room))


def traces(cases: Mapping[str, Mapping[str, Rows]], path: PathLike | None = None) -> "Figure":
    """A panel for each case, and in it two curves for each method."""
    from matplotlib.lines import Line2D
    from matplotlib.ticker import LogLocator

    if not 0 < len(cases) <= MOST_PANELS:
        raise InputError(f"a figure holds the traces of 1 to {MOST_PANELS} cases; there are {len(cases)}")
    methods = list(dict.fromkeys(method for runs in cases.values() for method in runs))
    style_of = dict(zip(methods, styles(methods)))
    across = min(len(cases), PANELS_ACROSS)
    down = math.ceil(len(cases) / across)
    figure, panels = canvas(max(6.4, 3.6 * across), 3.2 * down + 0.9, down, across)
    for axes, (case, runs) in zip(panels, cases.items()):
        for method, rows in runs.items():
            seconds = _column(rows, "seconds")
            style = style_of[method].copy()
            style["markevery"] = MARKS_APART
            axes.step(seconds, _column(rows, "bound"), where="post", linewidth=1.5, **style)
            axes.step(seconds, _column(rows, "objective"), where="post", linewidth=0.6, fillstyle="none", **style)
            axes.plot(seconds[-1:], _column(rows[-1:], "bound"), **style_of[method])
        _zoom(axes, runs)
        axes.set(xscale="log", xlabel="seconds", title=label(case))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")
        axes.grid(alpha=0.25)
    for axes in panels[len(cases) :]:
        axes.set_visible(False)
    panels[0].set_ylabel("bound (thick) and incumbent (thin)")
    keys = [Line2D([], [], label=label(method), **style_of[method]) for method in methods]
    figure.legend(handles=keys, loc="outside lower center", ncols=4, fontsize=8, frameon=False, handlelength=3.5)
    return finish(figure, path)
