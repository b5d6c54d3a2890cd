"""What the runs of one problem say of one another: the best known solution, the root gaps, and contradictions."""

import numpy as np
import pandas as pd

from .names import case_names

TOLERANCE = 5e-4  # by which two runs may differ: their gaps, and the solvers' feasibility tolerances


def _problems(runs: pd.DataFrame) -> pd.Series:
    """A key for the runs that must agree. A run without a hash goes with those of its case."""
    cases = case_names(runs)
    hashes = runs["problem_sha256"].where(runs["problem_sha256"] != "")
    return hashes.groupby(cases).transform("first").fillna(cases)


def _contradictions(runs: pd.DataFrame, problems: pd.Series, sense: pd.Series) -> list[str]:
    """For each run, how it contradicts another. All values are multiplied by the sense, so that less is better."""
    objective = sense * runs["objective"].mask(runs["objective_is_relaxed"])
    best = objective.groupby(problems).transform("min")
    room = TOLERANCE * np.maximum(1, best.abs())
    bound = sense * runs["bound"]
    proven = bound.where(bound <= best + room).groupby(problems).transform("max")
    claimed_bound = np.fmax(sense * runs["claimed_bound"], bound)
    claimed = sense * runs["claimed_objective"]
    finders = (runs["formulation"] + " on " + runs["solver"]).where(objective == best)
    finder = finders.groupby(problems).transform("first")

    flags = pd.Series("", index=runs.index, dtype=object)
    for at in runs.index[claimed < objective - room]:
        truth = f"its true objective is {sense[at] * objective[at]:.6g}"
        flags[at] = f"claims a solution of {sense[at] * claimed[at]:.6g}, but {truth}"
    for at in runs.index[claimed < proven - room]:
        truth = f"{sense[at] * proven[at]:.6g} is a proven bound"
        flags[at] = f"claims a solution of {sense[at] * claimed[at]:.6g}, but {truth}"
    is_infeasible = runs["status"] == "infeasible"
    for at in runs.index[(claimed_bound > best + room) | (is_infeasible & best.notna())]:
        claim = "infeasibility" if is_infeasible[at] else f"a bound of {sense[at] * claimed_bound[at]:.6g}"
        flags[at] = f"claims {claim}, but {finder[at]} has a solution of {sense[at] * best[at]:.6g}"
    return flags.tolist()


def judged(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs with `best_known`, `root_gap` and `flag`. What they say already of runs that are gone is kept."""
    given_index = runs.index
    runs = runs.reset_index(drop=True)
    problems = _problems(runs)
    sense = pd.Series(np.where(runs["sense"] == "max", -1.0, 1.0))
    solutions = np.fmin(sense * runs["objective"].mask(runs["objective_is_relaxed"]), sense * runs["best_known"])
    best = solutions.groupby(problems).transform("min")
    # A root that a limit cut short has not even reached the relaxation.
    shortfall = sense * (runs["relaxation"] - runs["root_bound"])
    is_cut_short = shortfall > TOLERANCE * np.maximum(1, runs["relaxation"].abs())
    runs["root_bound"] = runs["root_bound"].mask(is_cut_short, runs["relaxation"])
    runs["root_is_relaxation"] |= is_cut_short
    root_gap = (best - sense * runs["root_bound"]).clip(lower=0) / np.maximum(1, best.abs())
    runs["best_known"] = sense * best
    runs["root_gap"] = root_gap.fillna(runs["root_gap"])
    runs["flag"] = runs["flag"].mask(runs["flag"] == "", _contradictions(runs, problems, sense))
    return runs.set_axis(given_index)
