"""What each run is charged, and one value of each measure for each instance and contestant.

The instance is the unit of every mean and test. Its seeds, permutations and settings are averaged first, since they
are no independent draws.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...errors import InputError
from ...spelling import option
from ..runs.columns import FINISHED
from ..runs.names import case_names, contestant_names

NODE_SHIFT = 100.0
NEAR_FACTOR = 10  # a run that ends by itself within this many times the gap asked for has nearly a proof
VERDICTS = ("optimal", "infeasible", "unbounded")
LEAST_SECONDS = 1e-6  # so that a time has a logarithm without a shift


def charged(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs with their `contestant` and `case`, whether each is `proven` or `nearly`, and the seconds `charged`."""
    is_sound = (runs["flag"] == "") & runs["seconds"].notna()
    has_finished = runs["ending"] == FINISHED
    has_relaxation = runs["relax"] & has_finished & runs["bound"].notna()
    proven = is_sound & (runs["status"].isin(VERDICTS) | has_relaxation)
    longest_run = runs["seconds"].max()
    limit = runs["time_limit"].fillna(longest_run)
    is_near = (runs["gap"] <= NEAR_FACTOR * runs["gap_limit"]) & ~(runs["seconds"] >= runs["time_limit"])
    nearly = is_sound & ~proven & has_finished & is_near
    return runs.assign(
        contestant=contestant_names(runs),
        case=case_names(runs),
        proven=proven,
        nearly=nearly,
        charged=runs["seconds"].where(proven | nearly, limit).clip(lower=LEAST_SECONDS),
    )


@dataclass(frozen=True, eq=False)
class Scores:
    """`runs` are those that enter the means. Each table has the instances as rows, the contestants as columns."""

    runs: pd.DataFrame
    shift: float
    refused: list[str]  # contestants that were refused every time
    unshared: list[str]  # cases that are left out, since some contestant has no run on them
    is_paired: bool  # False if the contestants have no case in common, so that each mean is over its own

    @classmethod
    def of(cls, runs: pd.DataFrame, shift: float) -> "Scores":
        if not 0 <= shift < math.inf:
            raise InputError(f"{option('shift')} must be a number of seconds, at least 0; got {shift}")
        runs = charged(runs).reset_index(drop=True)
        has_run = (runs["status"] != "refused").groupby(runs["contestant"]).transform("any")
        refused = runs.loc[~has_run, "contestant"].unique().tolist()
        runs = runs[has_run]
        is_shared = runs.groupby("case")["contestant"].transform("nunique") == runs["contestant"].nunique()
        if not is_shared.any():
            return cls(runs, shift, refused, [], is_paired=runs.empty)
        return cls(runs[is_shared], shift, refused, runs.loc[~is_shared, "case"].unique().tolist(), is_paired=True)

    @cached_property
    def contestants(self) -> list[str]:
        return self.runs["contestant"].unique().tolist()

    @cached_property
    def instances(self) -> list[str]:
        return self.runs["instance"].unique().tolist()

    def by_instance(self, values: pd.Series) -> pd.DataFrame:
        """The mean of a value of each run: over the repeats of each case, and then over the cases of the instance."""
        keys = [self.runs["instance"], self.runs["contestant"], self.runs["case"]]
        by_case = values.astype(float).groupby(keys).mean()
        table = by_case.groupby(level=["instance", "contestant"]).mean().unstack()
        return table.reindex(index=self.instances, columns=self.contestants)

    @cached_property
    def log_seconds(self) -> pd.DataFrame:
        return self.by_instance(np.log(self.runs["charged"] + self.shift))

    @cached_property
    def log_nodes(self) -> pd.DataFrame:
        return self.by_instance(np.log(self.runs["nodes"].astype(float) + NODE_SHIFT))

    @cached_property
    def seconds(self) -> pd.DataFrame:
        return np.exp(self.log_seconds) - self.shift

    @cached_property
    def proven(self) -> pd.DataFrame:
        """Whether every run of the contestant on the instance has a proof."""
        return self.by_instance(self.runs["proven"]) == 1

    @cached_property
    def solved(self) -> pd.DataFrame:
        """Whether every such run has a proof, or nearly."""
        return self.by_instance(self.runs["proven"] | self.runs["nearly"]) == 1
