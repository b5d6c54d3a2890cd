"""What a comparison says as a whole: contradictions, shifted geometric means, and performance profiles."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.solution import relative_gap

TOLERANCE = 5e-4  # by which two runs may differ: their gaps, and the solvers' feasibility tolerances


def flag_contradictions(frame: pd.DataFrame, groups: Sequence[str]) -> list[str]:
    """For each run, how it contradicts a run of the same problem; `groups` says which those are."""
    flags = dict.fromkeys(frame.index, "")
    for _, runs in frame.groupby(np.array(groups)):
        if runs["objective"].isna().all():
            continue
        best = runs.loc[runs["objective"].idxmin()]
        room = TOLERANCE * max(1, abs(best["objective"]))
        floor = runs["bound"].where(runs["bound"] <= best["objective"] + room).max()
        for at, run in runs.iterrows():
            claim, highest = run["claimed_objective"], np.fmax(run["claimed_bound"], run["bound"])
            if highest > best["objective"] + room or run["status"] == "infeasible":
                found = f"{best['formulation']} on {best['solver']} has a solution of {best['objective']:.6g}"
                claimed = "infeasibility" if run["status"] == "infeasible" else f"a bound of {highest:.6g}"
                flags[at] = f"claims {claimed}, but {found}"
            elif claim < floor - room:
                flags[at] = f"claims a solution of {claim:.6g}, but {floor:.6g} is a proven bound"
            elif claim < run["objective"] - room:
                flags[at] = f"claims a solution of {claim:.6g}, but its true objective is {run['objective']:.6g}"
    return list(flags.values())


def first_solution_seconds(trace: Sequence[dict[str, Any]]) -> float | None:
    return next((row["seconds"] for row in trace if row["objective"] is not None), None)


def primal_dual_integral(trace: Sequence[dict[str, Any]]) -> float:
    """Berthold's integral of the gap over time, in seconds. The gap counts as 1 without both figures, and at most 1."""
    total, gap, since = 0.0, 1.0, 0.0
    for row in trace:
        total, since = total + gap * (row["seconds"] - since), row["seconds"]
        known = row["objective"] is not None and row["bound"] is not None
        gap = min(1.0, relative_gap(row["objective"], row["bound"])) if known else 1.0
    return total


def method_names(frame: pd.DataFrame) -> pd.Series:
    return frame["formulation"] + " / " + frame["solver"].replace("", "default")


def case_names(frame: pd.DataFrame) -> pd.Series:
    """The instance, and whatever else tells apart the runs of one method: swept values, and the solver's seed."""
    names = frame["instance"].astype(str)
    swept = frame.columns[: frame.columns.get_loc("formulation")].drop(["instance", "model"], errors="ignore")
    for column in [*swept, "seed"] if frame["seed"].any() else swept:
        names = names + f" {column}=" + frame[column].astype(str)
    return names


def _times(frame: pd.DataFrame) -> pd.DataFrame:
    """Seconds to a proof, with a column for each method that ran and a row for each case; infinite without a proof."""
    ran = frame[frame["status"] != "refused"]
    method, case = method_names(ran), case_names(ran)
    seconds = ran["seconds"].where((ran["status"] == "optimal") & (ran["flag"] == ""), np.inf)
    table = (
        pd.DataFrame({"case": case, "method": method, "seconds": seconds}).groupby(["case", "method"])["seconds"].min()
    )
    return table.unstack().reindex(columns=method.unique()).fillna(np.inf)


def shifted_geometric_means(frame: pd.DataFrame, shift: float = 1.0) -> pd.DataFrame:
    """For each method, exp(mean(log(t + shift))) - shift, with the time limit for a run that has no proof.

    Args:
        frame: The runs, from `compare`.
        shift: In seconds. It keeps very short runs from deciding the mean.

    Returns:
        A row for each method.
    """
    times = _times(frame)
    charged = times.replace(np.inf, frame.attrs.get("time_limit", frame["seconds"].max()))
    means = np.exp(np.log(charged + shift).mean()) - shift
    columns = {"proven": np.isfinite(times).sum(), "cases": len(times), "seconds": means, "ratio": means / means.min()}
    return pd.DataFrame(columns).sort_values("seconds").rename_axis("method").reset_index()


def performance_profile(frame: pd.DataFrame) -> pd.DataFrame:
    """Dolan and Moré's profile: the share of cases that each method proves within a factor of the best time.

    Args:
        frame: The runs, from `compare`.

    Returns:
        The shares, by method and factor.
    """
    times = _times(frame)
    ratios = times.div(times.min(axis=1), axis=0).fillna(np.inf)
    factors = np.unique(np.append(ratios.to_numpy()[np.isfinite(ratios.to_numpy())], 1.0))
    return pd.DataFrame([(ratios <= factor).mean() for factor in factors], index=pd.Index(factors, name="factor"))


def mean_accuracies(frame: pd.DataFrame) -> pd.DataFrame:
    """For each instance and each point of the sweep, over the methods and the splits' seeds."""
    scores = frame[["unlabelled_accuracy", "test_accuracy"]].dropna(axis=1, how="all")
    keys = [frame[name] for name in ["instance", *frame.attrs.get("sweep", ())] if name != "data_seed"]
    return scores.groupby(keys, sort=False).mean().reset_index() if scores.size else pd.DataFrame()
