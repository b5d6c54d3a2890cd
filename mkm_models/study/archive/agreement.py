"""Where the runs of a replication agree with those of the archive."""

import numpy as np
import pandas as pd

from ..reporting import Report
from ..reporting.scores import VERDICTS
from ..runs.judging import TOLERANCE
from ..runs.names import contestant_names, repeat_names

SAME = "agrees"
DIFFERENT = "differs"
OPEN = "open"  # a run was stopped early, and its solution does not contradict the other's bound
_RUN = ["instance", "setting", "formulation", "named_solver", "variant", "seed", "permutation"]


def _keyed(runs: pd.DataFrame) -> pd.DataFrame:
    named_solver = runs["solver"].mask(runs["default_solver"], "")
    return runs.assign(named_solver=named_solver, run=repeat_names(runs), contestant=contestant_names(runs))


def _objectives(pairs: pd.DataFrame) -> np.ndarray:
    old = pairs["objective_archived"]
    new = pairs["objective"]
    room = np.fmax(TOLERANCE, 2 * pairs["gap_limit"]) * np.fmax(1, old.abs())
    sense = np.where(pairs["sense"] == "max", -1, 1)
    is_same = ((old - new).abs() <= room) | (old.isna() & new.isna())
    contradicts = (sense * (pairs["bound_archived"] - new) > room) | (sense * (pairs["bound"] - old) > room)
    statuses = pairs[["status_archived", "status"]]
    was_stopped = statuses.isin(["feasible", "unknown"]).any(axis=1)
    both_ran = statuses.isin([*VERDICTS, "feasible", "unknown"]).all(axis=1)
    return np.where(is_same, SAME, np.where(was_stopped & both_ran & ~contradicts, OPEN, DIFFERENT))


def run_by_run(archived: pd.DataFrame, repeated: pd.DataFrame) -> pd.DataFrame:
    pairs = _keyed(repeated).merge(_keyed(archived), on=_RUN, how="outer", suffixes=("", "_archived"), sort=False)
    for name in ("run", "contestant"):
        pairs[name] = pairs[f"{name}_archived"].fillna(pairs[name])
    pairs[["status", "status_archived"]] = pairs[["status", "status_archived"]].fillna("missing")
    pairs["statuses"] = np.where(pairs["status"] == pairs["status_archived"], SAME, DIFFERENT)
    pairs["objectives"] = _objectives(pairs)
    figures = ["status_archived", "status", "objective_archived", "objective", "seconds_archived", "seconds"]
    return pairs[["run", "contestant", "statuses", "objectives", *figures, "note"]]


def ranking(archived: Report, repeated: Report) -> pd.DataFrame:
    """Each contestant's place by mean time, and the verdict on its time against the baseline, then and here."""

    def places(found: Report) -> pd.DataFrame:
        seconds = found.summary.set_index("contestant")["seconds"]
        verdicts = found.tests[found.tests["measure"] == "seconds"].set_index("contestant")["verdict"]
        verdicts = verdicts.reindex(seconds.index).fillna("baseline")
        return pd.DataFrame(
            {"rank": seconds.rank(method="min").astype("Int64"), "seconds": seconds, "verdict": verdicts}
        )

    both = places(archived).add_suffix("_archived").join(places(repeated), how="outer")
    order = ["rank_archived", "rank", "seconds_archived", "seconds", "verdict_archived", "verdict"]
    return both[order].sort_values("rank_archived").reset_index()
