"""The figures of a report, at the width of a journal's column. Curves differ in marker and dash, so grey will do."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..text import printable
from .canvas import COLOURS, canvas

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLUMN_INCHES = 3.4
AXES_INCHES = 2.2  # the height without the legend
LINE_INCHES = 0.155  # of a line of text
POINTS = 8  # the size of all text
LINE_CHARACTERS = 42  # of a legend with one column
SHORT_NAME = 18  # characters; names this short stand two abreast
MARKS_APART = 0.17  # as a share of the axes' diagonal
MARKERS = "os^DvPX*<>h"
DASHES = ["-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (8, 2))]
ROOM = 1.3  # the factor by which an axis reaches past its last value
TRUE_TYPE = 42  # journals refuse matplotlib's default, Type 3 fonts
MOST_TICKS = 6


def _wrapped(name: str, width: int) -> str:
    """A user's name, safe from matplotlib's maths. It is never cut short, since two may differ only at the end."""
    return textwrap.fill(printable(name), width).replace("$", r"\$")


def _style(place: int, count: int) -> dict[str, Any]:
    return {
        "color": COLOURS[place % len(COLOURS)],
        "linestyle": DASHES[place % len(DASHES)],
        "linewidth": 1.1,
        "marker": MARKERS[place % len(MARKERS)],
        "markersize": 4,
        "markerfacecolor": "white" if place % 2 else None,
        "markevery": (MARKS_APART * (place + 0.5) / count, MARKS_APART),  # staggered, for curves that coincide
    }


def _log_axis(axes: "Axes", low: float, high: float) -> None:
    """Plain numbers at 1, 2 and 5 times a power of ten, or at as many of them as there is room for."""
    from matplotlib.ticker import FixedLocator

    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for multiples in ((1, 1.2, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [multiple * 10.0**power for power in powers for multiple in multiples]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) <= MOST_TICKS:
            break
    axes.set(xscale="log", xlim=(low, high))
    axes.xaxis.set_major_locator(FixedLocator(ticks, nbins=MOST_TICKS))
    axes.xaxis.set(major_formatter="{x:,g}", minor_formatter="")


def _shares(names: Sequence[str], curves: Sequence[tuple[np.ndarray, np.ndarray]], title: str) -> "Figure":
    """Steps that rise to the share of runs solved. All curves span the same interval."""
    across = 2 if max(map(len, names)) <= SHORT_NAME else 1
    labels = [_wrapped(name, LINE_CHARACTERS) for name in names]
    lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / across)
    figure, (axes,) = canvas(COLUMN_INCHES, AXES_INCHES + LINE_INCHES * (lines + 1))
    low, high = curves[0][0][[0, -1]]
    for place, (steps, shares) in enumerate(curves):
        dense = np.union1d(steps, np.geomspace(low, high, 200))  # so that a long step gets markers too
        heights = shares[np.maximum(0, np.searchsorted(steps, dense, side="right") - 1)]
        axes.step(dense, heights, where="post", **_style(place, len(names)))
    _log_axis(axes, low, high)
    axes.set_ylim(-0.03, 1.03)
    axes.set_xlabel(title, fontsize=POINTS)
    axes.set_ylabel("share of runs solved", fontsize=POINTS)
    axes.grid(color="0.9", linewidth=0.5)
    legend = figure.legend(
        axes.lines,
        ["name"] * len(labels),
        loc="outside lower center",
        ncols=across,
        fontsize=POINTS,
        frameon=False,
        handlelength=3.2,
        labelspacing=0.3,
        columnspacing=1,
    )
    for entry, label in zip(legend.get_texts(), labels):
        entry.set_text(label)  # given at once, a name that starts with _ would be left out
    return figure


def profile(shares: "pd.DataFrame") -> "Figure":
    """Dolan and Moré's profile, from a table with a row for each factor and a column for each contestant."""
    factors = np.append(shares.index, max(2, ROOM * shares.index.max()))
    curves = [(factors, np.append(column, column.iloc[-1])) for _, column in shares.items()]
    return _shares(list(shares.columns), curves, "time, as a multiple of the fastest")


def solved(seconds: "pd.DataFrame") -> "Figure":
    """From a table with a column for each contestant, and infinity for a run that was not solved."""
    times = seconds.to_numpy(dtype=float)
    times = times[np.isfinite(times)] if np.isfinite(times).any() else np.ones(1)
    curves = []
    for _, column in seconds.items():
        own = np.sort(column[np.isfinite(column)])
        counts = np.append(np.arange(len(own) + 1), len(own))
        curves.append((np.concatenate([[times.min() / ROOM], own, [times.max() * ROOM]]), counts / column.count()))
    return _shares(list(seconds.columns), curves, "seconds")


def ratios(tests: "pd.DataFrame", baseline: str) -> "Figure":
    """A line for each row's `ratio`, from `low` to `high`. Its marker is filled if the row has a `winner`."""
    labels = [_wrapped(name, SHORT_NAME) for name in tests["contestant"]]
    title = "time, relative to\n" + _wrapped(baseline, LINE_CHARACTERS * 2 // 3)
    lines_each = max(label.count("\n") for label in labels) + 2
    figure, (axes,) = canvas(COLUMN_INCHES, LINE_INCHES * (lines_each * len(labels) + title.count("\n") + 4))
    axes.axvline(1, color="0.5", linewidth=0.7)
    for place, test in enumerate(tests.itertuples()):
        axes.plot([test.low, test.high], [place, place], color="black", linewidth=1, marker="|")
        axes.plot(test.ratio, place, "o", color="black", markersize=4.5, mfc="black" if test.winner else "white")
    values = np.append(tests[["low", "ratio", "high"]].to_numpy(dtype=float), 1.0)
    values = values[np.isfinite(values) & (values > 0)]
    _log_axis(axes, values.min() / ROOM, values.max() * ROOM)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.set_xlabel(title, fontsize=POINTS)
    axes.grid(axis="x", color="0.9", linewidth=0.5)
    return figure


def as_pdf(figure: "Figure") -> bytes:
    import matplotlib

    buffer = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": TRUE_TYPE}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    return buffer.getvalue()
