"""Which runs belong to one contestant, and which to one problem."""

import json

import pandas as pd

from .columns import as_text

CONDITIONS = ["relax", "threads", "options", "techniques", "node_limit"]  # runs that differ in these are not repeats
SHOWN_HASH = 8  # characters


def _joined(first: pd.Series, second: pd.Series) -> pd.Series:
    return first.where(second == "", first + " " + second)


def _condition(name: str, value: str) -> str:
    if name == "relax":
        return "relaxed" if value == "True" else ""
    if value.startswith("{"):
        return " ".join(f"{key}={item}" for key, item in json.loads(value).items())
    return f"{name}={value}" if value else ""


def solver_names(runs: pd.DataFrame) -> pd.Series:
    """Where no solver was named, the one that ran; or `default`, if that differed from run to run."""
    chosen = runs["solver"].where(runs["default_solver"] & (runs["solver"] != "")).groupby(runs["formulation"])
    only = chosen.transform("first").where(chosen.transform("nunique") == 1, "")
    return as_text(runs["solver"].mask(runs["default_solver"], only)).replace("", "default")


def contestant_names(runs: pd.DataFrame) -> pd.Series:
    """`formulation / solver`, and whatever else tells it from the others."""
    plain = _joined(runs["formulation"] + " / " + solver_names(runs), runs["variant"])
    plain = plain.mask(runs["method"] == "function", _joined(runs["formulation"], runs["variant"]))
    names = plain
    for column in CONDITIONS:
        values = as_text(runs[column])
        known = values.where(runs["threads"].notna())  # a table of version 1 does not say
        differs = known.groupby(plain).transform("nunique") > 1
        if differs.any():
            words = {value: _condition(column, value) for value in values.unique()}
            names = names.mask(differs, _joined(names, values.map(words)))
    return names


def case_names(runs: pd.DataFrame) -> pd.Series:
    """The problem that a run solves: the instance and its setting, and a hash where one name has several problems."""
    names = _joined(runs["instance"], runs["setting"])
    hashes = runs["problem_sha256"]
    is_shared = hashes.where(hashes != "").groupby(names).transform("nunique") > 1
    return names.mask(is_shared, _joined(names, hashes.str[:SHOWN_HASH]))


def repeat_names(runs: pd.DataFrame) -> pd.Series:
    """The case, with the solver's seed and the permutation if there are several."""
    names = case_names(runs)
    for column in ("seed", "permutation"):
        if runs[column].any():
            names = names + f" {column}=" + as_text(runs[column])
    return names
