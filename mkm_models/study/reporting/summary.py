"""The tables of a report that describe each contestant: means, brackets, the spread over seeds, and the profile."""

import numpy as np
import pandas as pd

from ..runs import Runs, read_runs
from ..runs.columns import ACCURACIES, swept_names
from ..runs.names import repeat_names
from .scores import NODE_SHIFT, Scores
from .statistics import unshifted

WIN_FACTOR = 1.1  # by which one time must beat another to count as a win
BRACKET_SECONDS = (1, 10, 100, 1000)
LARGEST_GAP = 1.0  # a larger gap counts as this in a mean, and so does a run without a solution or a bound


def _wins(scores: Scores) -> pd.Series:
    """The instances that a contestant solves, and by the factor faster than each other."""
    wins = {}
    for contestant in scores.contestants:
        best_other = scores.seconds.drop(columns=contestant).min(axis=1)
        is_faster = WIN_FACTOR * scores.seconds[contestant] <= best_other
        wins[contestant] = int((is_faster & scores.solved[contestant]).sum())
    return pd.Series(wins, dtype=int)


def summary(scores: Scores) -> pd.DataFrame:
    """A row for each contestant, in the order of the study."""
    runs = scores.runs
    by_contestant = runs.groupby("contestant", sort=False)
    final_gap = runs["gap"].fillna(pd.Series(np.where(runs["proven"], 0.0, LARGEST_GAP), index=runs.index))
    integral = runs["primal_dual_integral"].mask(runs["seconds"].isna(), runs["charged"])
    columns = {
        "instances": scores.log_seconds.count(),
        "proven": scores.proven.sum(),
        "runs": by_contestant.size(),
        "runs_proven": by_contestant["proven"].sum(),
        "runs_nearly": by_contestant["nearly"].sum(),
        "seconds": unshifted(scores.log_seconds.mean(), scores.shift),
        "seconds_spent": unshifted(scores.by_instance(np.log(runs["seconds"] + scores.shift)).mean(), scores.shift),
        "nodes": unshifted(scores.log_nodes.mean(), NODE_SHIFT),
        "root_gap": scores.by_instance(runs["root_gap"]).mean(),
        "root_is_relaxation": by_contestant["root_is_relaxation"].any(),
        "final_gap": scores.by_instance(final_gap.clip(upper=LARGEST_GAP)).mean(),
        "primal_dual_integral": scores.by_instance(integral).mean(),
        "wins": _wins(scores),
    }
    return pd.DataFrame(columns, index=pd.Index(scores.contestants, name="contestant")).reset_index()


def brackets(scores: Scores) -> pd.DataFrame:
    """The means over subsets of the instances. Each subset is defined by all contestants alike, so it favours none."""
    someone_solves = scores.solved.any(axis=1)
    slowest = scores.seconds.max(axis=1)
    subsets = {
        "all": slowest.notna(),
        "proven by all": scores.proven.all(axis=1),
        **{f"≥ {seconds} s": someone_solves & (slowest >= seconds) for seconds in BRACKET_SECONDS},
        "proven by none": ~scores.proven.any(axis=1),
    }
    rows = [
        {
            "bracket": bracket,
            "instances": int(chosen.sum()),
            "contestant": contestant,
            "proven": int(scores.proven.loc[chosen, contestant].sum()),
            "seconds": float(unshifted(scores.log_seconds.loc[chosen, contestant].mean(), scores.shift)),
            "nodes": float(unshifted(scores.log_nodes.loc[chosen, contestant].mean(), NODE_SHIFT)),
        }
        for bracket, chosen in subsets.items()
        if chosen.any()
        for contestant in scores.contestants
    ]
    return pd.DataFrame(rows, columns=["bracket", "instances", "contestant", "proven", "seconds", "nodes"])


def _geometric_deviation(values: pd.Series, cases: pd.Series) -> float:
    """The factor by which the repeats of one case differ: exp of the pooled standard deviation of the logarithms."""
    return float(np.exp(np.sqrt(np.log(values).groupby(cases).var().mean())))


def spread(scores: Scores) -> pd.DataFrame:
    """How much luck there is in a run, for each contestant that has repeats."""
    rows = []
    for contestant, runs in scores.runs.groupby("contestant", sort=False):
        repeats = int(runs.groupby("case").size().max())
        if repeats == 1:
            continue
        logs = np.log(runs["charged"] + scores.shift)
        by_instance = logs.groupby([runs["seed"], runs["permutation"], runs["instance"]]).mean()
        by_seed = unshifted(by_instance.groupby(level=["seed", "permutation"]).mean(), scores.shift)
        rows.append(
            {
                "contestant": contestant,
                "repeats": repeats,
                "least_seconds": by_seed.min(),
                "most_seconds": by_seed.max(),
                "seconds_factor": _geometric_deviation(runs["charged"], runs["case"]),
                "nodes_factor": _geometric_deviation(runs["nodes"].astype(float).clip(lower=1), runs["case"]),
            }
        )
    names = ["contestant", "repeats", "least_seconds", "most_seconds", "seconds_factor", "nodes_factor"]
    return pd.DataFrame(rows, columns=names)


def solved_seconds(scores: Scores) -> pd.DataFrame:
    """A row for each case, seed and permutation, and a column for each contestant; infinite for an unsolved run."""
    runs = scores.runs
    seconds = runs["charged"].where(runs["proven"] | runs["nearly"], np.inf)
    logs = np.log(seconds).groupby([repeat_names(runs), runs["contestant"]]).mean().fillna(np.inf)
    return np.exp(logs.unstack()).reindex(columns=scores.contestants)


def profile(scores: Scores) -> pd.DataFrame:
    seconds = solved_seconds(scores)
    ratios = seconds.div(seconds.min(axis=1), axis=0).fillna(np.inf).where(seconds.notna())
    values = ratios.to_numpy(dtype=float)
    factors = np.unique(np.append(values[np.isfinite(values)], 1.0))
    shares = {
        contestant: np.searchsorted(np.sort(column.dropna()), factors, side="right") / column.count()
        for contestant, column in ratios.items()
    }
    return pd.DataFrame(shares, index=pd.Index(factors, name="factor")).rename_axis(columns="method")


def mean_accuracies(runs: pd.DataFrame) -> pd.DataFrame:
    """For each instance and each point of the sweep, over the contestants and the splits' seeds."""
    accuracies = runs[ACCURACIES].dropna(axis=1, how="all")
    if not accuracies.size:
        return pd.DataFrame()
    keys = [runs[name] for name in ["instance", *swept_names(runs)] if name != "data_seed"]
    return accuracies.groupby(keys, sort=False, dropna=False).mean().reset_index()


def shifted_geometric_means(frame: Runs, shift: float = 1.0) -> pd.DataFrame:
    """The times of a report's `summary` alone: exp(mean(log(t + shift))) - shift, for each contestant.

    Args:
        frame: The runs, from `compare`, or the path of their CSV.
        shift: In seconds. It keeps very short runs from deciding the mean.

    Returns:
        A row for each contestant, the fastest first. `cases` counts its runs, and `proven` those with a proof.
    """
    table = summary(Scores.of(read_runs(frame), shift))
    columns = {
        "method": table["contestant"],
        "proven": table["runs_proven"],
        "cases": table["runs"],
        "seconds": table["seconds"],
        "ratio": table["seconds"] / table["seconds"].min(),
    }
    return pd.DataFrame(columns).sort_values("seconds", kind="stable", ignore_index=True)


def performance_profile(frame: Runs) -> pd.DataFrame:
    """Dolan and Moré's profile: the share of runs that each contestant solves within a factor of the best time.

    Args:
        frame: The runs, from `compare`, or the path of their CSV.

    Returns:
        The shares, by contestant and factor.
    """
    return profile(Scores.of(read_runs(frame), shift=0.0))
