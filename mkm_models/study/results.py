"""The tables and figures of a comparison, from the DataFrame that `compare` returns."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from .. import plots
from ..core.solution import Solution
from ..errors import InputError
from ..files import PathLike, write
from . import tables
from .summary import case_names, method_names, performance_profile
from .wide import wide_table


def write_table(frame: pd.DataFrame, path: PathLike, wide: bool = False) -> None:
    """Write the runs of a comparison as a table.

    Args:
        frame: The runs, from `compare`.
        path: A `.csv` file gets all of every run. `.md` and `.tex` keep the columns that are fit for print.
        wide: Whether a printed table has a row for each case and a column for each method.
    """
    suffix = tables.check_suffix(path)
    if wide and suffix != ".csv":
        table = wide_table(frame)
        write(path, table.markdown() if suffix == ".md" else table.latex())
    else:
        tables.write_table(frame, path)


def plot_profile(frame: pd.DataFrame, path: PathLike | None = None) -> Any:
    """Draw the share of cases that each method proves within a factor of the best time.

    Args:
        frame: The runs, from `compare`.
        path: A picture file to write.

    Returns:
        The matplotlib figure.
    """
    return plots.profile(performance_profile(frame), path)


def plot_sweep(frame: pd.DataFrame, parameter: str | None = None, path: PathLike | None = None) -> Any:
    """Draw the runs along one swept option, with a line for each value of the others.

    Args:
        frame: The runs, from `compare`.
        parameter: The option. By default it is the first that was swept.
        path: A picture file to write.

    Returns:
        The matplotlib figure.
    """
    swept = frame.attrs.get("sweep", [])
    if parameter is None and swept:
        parameter = swept[0]
    if parameter is None or parameter not in frame:
        raise InputError("name a column that was swept")
    others = [f"{name}=" + frame[name].astype(str) for name in swept if name != parameter]
    if frame["instance"].nunique() > 1:
        others.insert(0, frame["instance"])
    lines = method_names(frame)
    for part in others:
        lines = lines + " " + part
    return plots.sweep(frame.assign(line=lines), parameter, path)


def plot_traces(runs: pd.DataFrame | Mapping[str, Solution], path: PathLike | None = None) -> Any:
    """Draw the best solution and the bound against time.

    Args:
        runs: Those of `compare`, or solutions by name.
        path: A picture file to write.

    Returns:
        The matplotlib figure.
    """
    if isinstance(runs, Mapping):
        return plots.traces({"": {name: solution.trace_rows or [] for name, solution in runs.items()}}, path)
    if "traces" not in runs.attrs:
        raise InputError("this table has no traces; they are kept only in the DataFrame that `compare` returns")
    cases: dict[str, dict[str, Any]] = {}
    for at, case, method in zip(runs.index, case_names(runs), method_names(runs)):
        if trace := runs.attrs["traces"][at]:
            cases.setdefault(case, {})[method] = trace
    return plots.traces(cases, path)
