"""The columns of a table of runs, and how a table of an earlier version, or one made by hand, gets those it lacks."""

import json

import numpy as np
import pandas as pd

from ...errors import InputError
from ...limits import DEFAULT_GAP
from ...text import listing

FORMAT = "mkm-runs"
VERSION = 2  # a table of version 1 has no column `format`
NEEDED = ["instance", "formulation", "status", "seconds"]
ACCURACIES = ["unlabelled_accuracy", "test_accuracy"]
FINISHED = "finished"  # the `ending` of a run that met no limit
SAME_NUMBER = 1e-9  # relative

# Each column with its type, in the order of the file. The swept values stand between `model` and `formulation`.
COLUMNS: dict[str, type] = {
    "instance": str,
    "model": str,
    "formulation": str,
    "solver": str,
    "seed": int,
    "permutation": int,
    "method": str,
    "status": str,
    "ending": str,
    "objective": float,
    "bound": float,
    "gap": float,
    "claimed_objective": float,
    "claimed_bound": float,
    "relaxation": float,
    "root_bound": float,
    "root_is_relaxation": bool,
    "best_known": float,
    "root_gap": float,
    "nodes": float,
    "build_seconds": float,
    "solve_seconds": float,
    "seconds": float,
    "first_solution_seconds": float,
    "primal_dual_integral": float,
    "peak_mb": float,
    "flag": str,
    "note": str,
    "versions": str,
    **dict.fromkeys(ACCURACIES, float),
    "sense": str,
    "objective_is_relaxed": bool,
    "setting": str,  # the swept values that make another problem of the instance
    "variant": str,  # the swept values that make another contestant
    "sweep": str,
    "default_solver": bool,
    "parameters": str,
    "data_sha256": str,
    "problem_sha256": str,
    "time_limit": float,
    "node_limit": float,
    "gap_limit": float,
    "threads": float,
    "relax": bool,
    "options": str,
    "techniques": str,
    "machine": str,
    "format": str,
}
COUNTS = ["nodes", "node_limit", "threads"]  # whole numbers that may be missing
_TRUTH = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False, "": False}


def as_text(column: pd.Series) -> pd.Series:
    return column.astype(object).where(column.notna(), "").map(str).astype(str)


def _typed(column: pd.Series, kind: type, source: str) -> pd.Series:
    if kind is str:
        return as_text(column)
    try:
        if kind is bool:
            return as_text(column).str.lower().map(_TRUTH.__getitem__).astype(bool)
        numbers = column.astype(object).where(column.notna() & (column != ""), np.nan).astype(float)
    except (ValueError, TypeError, KeyError) as error:
        wanted = "True or False" if kind is bool else "a number"
        raise InputError(f"{source}: a cell of the column {column.name} is not {wanted} ({error})") from None
    return numbers.fillna(0).astype(int) if kind is int else numbers


def _check(frame: pd.DataFrame, source: str) -> None:
    missing = [name for name in NEEDED if name not in frame]
    if missing:
        raise InputError(f"{source} is not a table of runs from `compare`: it has no column {listing(missing)}")
    if frame.empty:
        raise InputError(f"{source} holds no runs")
    known = {"", *(f"{FORMAT} {version}" for version in range(1, VERSION + 1))}
    unknown = set(as_text(frame["format"])) - known if "format" in frame else set()
    if unknown:
        raise InputError(
            f"{source} has the format {min(unknown)!r}; this release reads up to {FORMAT} {VERSION}. "
            "Upgrade mkm-models."
        )


def _recover_sweep(runs: pd.DataFrame, swept: list[str]) -> None:
    """In version 1 the columns before `formulation` are the swept values, and each makes another problem."""
    runs["sweep"] = json.dumps(swept) if swept else ""
    for name in swept:
        runs["setting"] = (runs["setting"] + f" {name}=" + as_text(runs[name])).str.strip()


def _recover_root_bound(runs: pd.DataFrame) -> None:
    """Version 1 has only the root gap, against the run's own solution."""
    scale = np.maximum(1, runs["objective"].abs())
    runs["root_bound"] = (runs["objective"] - runs["root_gap"] * scale).fillna(runs["relaxation"])
    runs["root_is_relaxation"] = (runs["root_bound"] - runs["relaxation"]).abs() <= SAME_NUMBER * scale


def _recover_sense(runs: pd.DataFrame) -> None:
    """Only a maximum has a bound above its solution."""
    above = runs["bound"] > runs["objective"]
    runs["sense"] = np.where(above.groupby(runs["instance"]).transform("any"), "max", "min")


def complete(frame: pd.DataFrame, source: str = "the table") -> pd.DataFrame:
    """A copy with every column of the present version, each of its type. Other columns are kept."""
    _check(frame, source)
    others = [name for name in frame.columns if name not in COLUMNS]
    empty = pd.Series(None, index=frame.index, dtype=object)
    typed = {name: _typed(frame.get(name, empty), kind, source) for name, kind in COLUMNS.items()}
    runs = pd.DataFrame(typed | {name: frame[name] for name in others})
    if "setting" not in frame:
        before = frame.columns[: frame.columns.get_loc("formulation")]
        _recover_sweep(runs, [name for name in others if name in before and not str(name).startswith("Unnamed")])
    if "root_bound" not in frame:
        _recover_root_bound(runs)
    if "sense" not in frame:
        _recover_sense(runs)
    if "ending" not in frame:
        runs["ending"] = np.where(runs["note"].str.contains("stopped") | runs["seconds"].isna(), "", FINISHED)
    if "time_limit" not in frame:
        runs["time_limit"] = float(frame.attrs.get("time_limit", np.nan))
    if (runs["seconds"] < 0).any() or (runs["nodes"] < 0).any():
        raise InputError(f"{source} has a negative time or count of nodes")
    runs["gap_limit"] = runs["gap_limit"].fillna(DEFAULT_GAP)
    runs[COUNTS] = runs[COUNTS].round().astype("Int64")
    runs["format"] = f"{FORMAT} {VERSION}"
    return in_order(runs)


def swept_names(runs: pd.DataFrame) -> list[str]:
    """The columns that were swept, in the order of the sweep."""
    try:
        names = [name for listed in runs["sweep"].unique() if listed for name in json.loads(listed)]
    except (ValueError, TypeError):
        raise InputError("the column `sweep` of the table is damaged: it must list the swept columns") from None
    return [name for name in dict.fromkeys(names) if name in runs]


def in_order(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[list(dict.fromkeys(["instance", "model", *swept_names(runs), *COLUMNS, *runs.columns]))]
