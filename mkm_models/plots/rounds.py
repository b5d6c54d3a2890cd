"""The bound after each round of cuts, and the rows that each family added."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..errors import InputError
from ..files import PathLike
from .canvas import canvas, finish, label, styles

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_rounds(rounds: pd.DataFrame, path: PathLike | None = None) -> "Figure":
    """Draw the table of `cut_rounds`: the bound with all families and with each alone, and the rows added.

    Args:
        rounds: The table.
        path: A file to save to: `.png`, `.pdf` or `.svg`.

    Returns:
        The matplotlib figure.
    """
    if not {"round", "bound"} <= set(getattr(rounds, "columns", ())):
        raise InputError("give the table that `cut_rounds` returns")
    families = [column.removeprefix("rows: ") for column in rounds.columns if column.startswith("rows: ")]
    figure, (bounds, rows) = canvas(8.4, 3.6, columns=2)
    together = "all families" if len(families) > 1 else "bound"
    bounds.plot(rounds["round"], rounds["bound"], color="black", marker="o", markersize=4, label=together)
    stacked = np.zeros(len(rounds))
    for family, style in zip(families, styles([str(at) for at in range(len(families))] or [""])):
        if len(families) > 1:
            bounds.plot(rounds["round"], rounds[f"bound: {family}"], **style, label=label(f"{family} alone"))
        added = rounds[f"rows: {family}"].to_numpy()
        rows.bar(rounds["round"], added, bottom=stacked, color=style["color"], label=label(family))
        stacked = stacked + added
    optimum = rounds.attrs.get("optimum")
    if optimum is not None:
        bounds.axhline(optimum, color="grey", linestyle="--", linewidth=1, label="best integer point")
    for axes, name in ((bounds, "bound of the relaxation"), (rows, "rows added")):
        axes.set(xlabel="round", ylabel=name)
        axes.locator_params(axis="x", integer=True)
        axes.legend(fontsize=8, frameon=False)
    rows.locator_params(axis="y", integer=True)
    return finish(figure, path)
