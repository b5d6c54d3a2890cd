"""Pictures of a model's matrix, and of a study's results."""

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..files import PathLike
from . import reports
from .canvas import COLOURS, canvas, finish, label, styles

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure
    from scipy.sparse import csr_matrix

PIXELS = 700
FEW_GROUPS = 30  # then each has its line, however small it is
LEAST_GROUP = 1 / 40  # as a share of the axis, for a name among many groups
NAMES_APART = 1 / 32  # likewise
WIDE_RATIO = 30  # of the swept values, from which their axis is logarithmic
WIDE_RANGE = 300  # and of the results


def _bands(
    names: Sequence[str], set_ticks: Callable[..., object], draw_line: Callable[..., object], **style: object
) -> None:
    """A line between groups of rows or columns, and a name on each that has room for one."""
    sizes = [(name, len(list(run))) for name, run in itertools.groupby(names)]
    ends = np.cumsum([size for _, size in sizes])
    ticks = {}
    last_tick = -np.inf
    are_few = len(sizes) < FEW_GROUPS
    for (name, size), end in zip(sizes, ends):
        middle = end - size / 2
        if middle - last_tick > NAMES_APART * len(names) and (are_few or size > LEAST_GROUP * len(names)):
            ticks[middle] = label(name)
            last_tick = middle
            draw_line(end - size, color="0.75", linewidth=0.5)
        if are_few:
            draw_line(end, color="0.75", linewidth=0.5)
    set_ticks(list(ticks), list(ticks.values()), **style)


def _by_group(names: Sequence[str]) -> np.ndarray:
    """An order that keeps each group together; Pyomo's GDP transformations interleave them."""
    rank = {name: at for at, name in enumerate(dict.fromkeys(names))}
    return np.argsort([rank[name] for name in names], kind="stable")


def sparsity(
    matrix: "csr_matrix", rows: Sequence[str], columns: Sequence[str], title: str, path: PathLike | None = None
) -> "Figure":
    """Where a sparse matrix has entries, and how large they are. `rows` and `columns` name the group of each."""
    if not matrix.nnz:
        raise InputError("the model's rows have no coefficients to draw")
    down = _by_group(rows)
    across = _by_group(columns)
    matrix = matrix[down][:, across]
    rows = [rows[at] for at in down]
    columns = [columns[at] for at in across]
    entries = matrix.tocoo()
    shape = np.minimum(matrix.shape, PIXELS)
    image = np.full(shape, -np.inf)
    cell = (
        entries.row.astype(int) * shape[0] // matrix.shape[0],
        entries.col.astype(int) * shape[1] // matrix.shape[1],
    )
    np.maximum.at(image, cell, np.log10(np.abs(entries.data)))
    figure, (axes,) = canvas(6.4, 5.2)
    extent = (0, matrix.shape[1], matrix.shape[0], 0)
    shown = axes.imshow(
        np.ma.masked_invalid(image), cmap="viridis_r", aspect="auto", extent=extent, interpolation="nearest"
    )
    figure.colorbar(shown, shrink=0.8, label="$\\log_{10}$ |coefficient|").ax.tick_params(labelsize=8)
    _bands(rows, axes.set_yticks, axes.axhline)
    _bands(columns, axes.set_xticks, axes.axvline, rotation=90)
    axes.set_title(
        f"{label(title)}: {matrix.shape[0]:,} rows, {matrix.shape[1]:,} columns, {matrix.nnz:,} entries", fontsize=10
    )
    return finish(figure, path)


def profile(shares: "pd.DataFrame", path: PathLike | None = None) -> "Figure":
    """A Dolan-Moré profile, from the table that `performance_profile` gives."""
    if not shares.shape[1]:
        raise InputError("no run finished, so there is no profile to draw")
    return finish(reports.profile(shares), path)


def sweep(frame: "pd.DataFrame", parameter: str, path: PathLike | None = None) -> "Figure":
    """The solver's objective, the relaxation and the time along one parameter, for each `line`. Flags are crosses."""
    ran = frame[frame["seconds"].notna()]
    if ran.empty:
        raise InputError("no run finished, so there is no sweep to draw")
    numeric = ran[parameter].dtype.kind in "if"
    ran = ran.assign(
        at=ran[parameter] if numeric else ran[parameter].map(label),
        claimed=ran["claimed_objective"].fillna(ran["objective"]),
    )
    titles = {
        "claimed": "objective that the solver claims",
        "relaxation": "continuous relaxation",
        "seconds": "seconds",
    }
    titles = {column: title for column, title in titles.items() if np.isfinite(ran[column]).any()}
    figure, axes = canvas(3.2 * max(2, len(titles)), 3.3, columns=len(titles))
    for one, (column, title) in zip(axes, titles.items()):
        for (name, runs), style in zip(ran.groupby("line", sort=False), styles(ran["line"].unique())):
            means = runs.groupby("at", sort=numeric)[column].mean().replace(-np.inf, np.nan)
            one.plot(means.index, means, label=label(name), **style)
        if numeric and ran["at"].min() > 0 and ran["at"].max() > WIDE_RATIO * ran["at"].min():
            one.set_xscale("log")
        if np.ptp(np.nan_to_num(ran[column], neginf=0)) > WIDE_RANGE:
            one.set_yscale("log" if ran[column].min() > 0 else "symlog")
        one.set_xlabel(label(parameter).replace("big_m", "M"), fontsize=9)
        one.set_title(title, fontsize=10)
        one.grid(alpha=0.25)
    wrong = ran[ran["flag"] != ""]
    if len(wrong):
        axes[0].scatter(wrong["at"], wrong["claimed"], marker="x", s=70, color="#D55E00", zorder=3, label="flagged")
    figure.legend(
        *axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=3,
        fontsize=8,
        frameon=False,
        handlelength=3.5,
    )
    return finish(figure, path)


def bars(runs: "pd.DataFrame", methods: Sequence[str], path: PathLike | None = None) -> "Figure":
    """Mean accuracy with its standard deviation over the seeds, a group of bars for each data set."""
    figure, (axes,) = canvas(5.2, 3.3)
    groups = runs.groupby("data", sort=False)[list(methods)]
    means = 100 * groups.mean()
    spreads = 100 * groups.std().fillna(0)
    width = 0.8 / len(methods)
    for at, (method, colour) in enumerate(zip(methods, COLOURS)):
        places = np.arange(len(means)) + (at - (len(methods) - 1) / 2) * width
        drawn = axes.bar(places, means[method], width, yerr=spreads[method], color=colour, capsize=3, label=method)
        axes.bar_label(drawn, fmt="%.1f", label_type="center", color="white", fontsize=8)
    axes.set_xticks(range(len(means)), [*map(label, means.index)])
    axes.set(ylabel="test accuracy (%)", ylim=(0, 100))
    axes.legend(frameon=False, fontsize=8, ncols=len(methods), loc="upper right")
    return finish(figure, path)
