"""Single tables and figures of a study, for those who want one without the whole report."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pandas as pd

from .. import plots, text
from ..core.solution import Solution
from ..errors import InputError
from ..files import PathLike, write
from . import tables
from .reporting import performance_profile, report
from .reporting.layout import CONTRADICTED, RELAXATION
from .reporting.printed import Table
from .runs import Runs, read_runs
from .runs.columns import ACCURACIES, NEEDED, as_text, swept_names
from .runs.names import contestant_names, repeat_names, solver_names

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHORTER = {"first_solution_seconds": "first_seconds", "primal_dual_integral": "integral"}
_MEAN_AND_SPREAD = r"[-\d.]+ ± [\d.]+"


def for_print(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs without the columns that are long, empty or the same throughout, and with a star for a flag."""
    is_flagged = runs["flag"] != ""
    varying = [name for name in ("instance", "model", "seed", "permutation") if runs[name].nunique() > 1]
    names: list[str] = [name for name in ("instance", "model") if name in varying]
    names += [*swept_names(runs), "formulation", "solver"]
    names += [name for name in ("seed", "permutation") if name in varying]
    names += ["status", "objective", "bound", "gap", *(["claimed_objective"] if is_flagged.any() else [])]
    names += ["relaxation", "root_gap", "nodes", "seconds", *SHORTER, *ACCURACIES]
    shown = runs[names].assign(status=runs["status"].mask(is_flagged, runs["status"] + CONTRADICTED))
    if runs["root_is_relaxation"].any() and runs["root_gap"].notna().any():
        gaps = [cell for (cell,) in tables.cells(runs[["root_gap"]])]
        shown["root_gap"] = [gap + RELAXATION * marked for gap, marked in zip(gaps, runs["root_is_relaxation"])]
    return shown.dropna(axis=1, how="all").rename(columns=SHORTER)


def _plain_table(frame: pd.DataFrame) -> Table:
    numeric = [
        pd.api.types.is_numeric_dtype(column)
        or name == "root_gap"
        or bool(as_text(column).str.fullmatch(_MEAN_AND_SPREAD).all())
        for name, column in frame.items()
    ]
    return Table([str(name).replace("_", " ") for name in frame.columns], [tables.cells(frame)], numeric)


def write_table(frame: pd.DataFrame, path: PathLike, wide: bool = False) -> None:
    """Write the runs of a comparison, or any other DataFrame, as a table.

    Args:
        frame: The runs, from `compare`.
        path: A `.csv` file gets all of every run. `.md` and `.tex` keep the columns that are fit for print.
        wide: Whether a printed table has a row for each case and a column for each contestant.
    """
    suffix = tables.check_suffix(path)
    holds_runs = all(name in frame for name in NEEDED)
    if holds_runs:
        frame = read_runs(frame)
    if suffix == ".csv":
        write(path, tables.csv_of(frame))
        return
    table = report(frame).tables["instances"] if wide else _plain_table(for_print(frame) if holds_runs else frame)
    if suffix == ".md":
        write(path, table.markdown() + (f"\n{text.markdown(table.caption)}\n" if wide else ""))
    else:
        write(path, table.latex() + (f"% {text.latex(table.caption)}\n" if wide else ""))


def plot_profile(frame: Runs, path: PathLike | None = None) -> "Figure":
    """Draw the share of runs that each contestant solves within a factor of the best time.

    Args:
        frame: The runs, from `compare`, or the path of their CSV.
        path: A picture file to write.

    Returns:
        The matplotlib figure.
    """
    return plots.profile(performance_profile(frame), path)


def plot_sweep(frame: Runs, parameter: str | None = None, path: PathLike | None = None) -> "Figure":
    """Draw the runs along one swept option, with a line for each value of the others.

    Args:
        frame: The runs, from `compare`, or the path of their CSV.
        parameter: The option. By default it is the first that was swept.
        path: A picture file to write.

    Returns:
        The matplotlib figure.
    """
    runs = read_runs(frame)
    swept = swept_names(runs)
    if parameter is None and swept:
        parameter = swept[0]
    if parameter is None or parameter not in runs:
        raise InputError("name a column that was swept")
    lines = runs["formulation"] + " / " + solver_names(runs)
    if runs["instance"].nunique() > 1:
        lines = lines + " " + runs["instance"]
    for name in swept:
        if name != parameter:
            lines = lines + f" {name}=" + as_text(runs[name])
    return plots.sweep(runs.assign(line=lines)[runs[parameter].notna()], parameter, path)


def plot_traces(runs: pd.DataFrame | Mapping[str, Solution], path: PathLike | None = None) -> "Figure":
    """Draw the best solution and the bound against time.

    Args:
        runs: Those of `compare`, or solutions by name.
        path: A picture file to write.

    Returns:
        The matplotlib figure.
    """
    if isinstance(runs, Mapping):
        return plots.traces({"": {name: solution.trace_rows or [] for name, solution in runs.items()}}, path)
    if "traces" not in getattr(runs, "attrs", ()):
        raise InputError("this table has no traces; they are kept only in the DataFrame that `compare` returns")
    cases: dict[str, dict[str, list[dict[str, float]]]] = {}
    for at, case, contestant in zip(runs.index, repeat_names(runs), contestant_names(runs)):
        trace = runs.attrs["traces"][at]
        if trace:
            cases.setdefault(case, {})[contestant] = trace
    return plots.traces(cases, path)
