"""The words of a report: how the runs were made, what they show, and what a reader must know to trust the tables."""

import math

import pandas as pd

from ...text import listing
from .printed import rounded
from .scores import Scores
from .testing import FEWEST_INSTANCES

FAILED = ("crashed", "hung", "error", "refused")
LONGEST_NOTE = 200  # characters
_SHOWN = {
    "faster": "is faster than",
    "slower": "is slower than",
    "fewer nodes": "needs fewer nodes than",
    "more nodes": "needs more nodes than",
    "proves more": "proves more instances than",
    "proves fewer": "proves fewer instances than",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _values(column: pd.Series) -> str:
    return ", ".join(f"{value:g}" for value in sorted(column.dropna().unique()))


def _distinct(column: pd.Series) -> list[str]:
    return [value for value in column.unique() if value]


def conditions(scores: Scores) -> list[str]:
    runs = scores.runs
    counts = [counted(len(scores.contestants), "contestant"), counted(len(scores.instances), "instance")]
    found = [f"{counted(len(runs), 'run')} of {' on '.join(counts)}."]
    limits = {"time_limit": "Time limit in seconds", "node_limit": "Node limit", "gap_limit": "Relative gap"}
    for column, words in (limits | {"threads": "Threads"}).items():
        if runs[column].notna().any():
            found.append(f"{words}: {_values(runs[column])}.")
    if runs["relax"].any():
        found.append("A run of the continuous relaxation counts as proven once that is solved.")
    software = [part for versions in _distinct(runs["versions"]) for part in versions.split(", ")]
    for words, parts in (("Software", list(dict.fromkeys(software))), ("Machine", _distinct(runs["machine"]))):
        if parts:
            found.append(f"{words}: {'; '.join(parts)}.")
    return found


def findings(scores: Scores, tests: pd.DataFrame, level: float) -> list[str]:
    if len(scores.contestants) == 1:
        return ["There is one contestant, so nothing is compared."]
    if tests["p"].isna().all():
        have = counted(int(tests["instances"].max()), "instance")
        return [
            f"Too few instances to name a winner: the study has {have}, and a test needs {FEWEST_INSTANCES}. "
            "More seeds do not help, since the runs of one instance are not independent instances."
        ]
    found = []
    for test in tests[tests["winner"] != ""].itertuples():
        size = f"{test.better} against {test.worse} that only one of them proves"
        if not math.isnan(test.ratio):
            size = f"ratio {rounded(test.ratio)}, from {rounded(test.low)} to {rounded(test.high)}"
        found.append(f"{test.contestant} {_SHOWN[test.verdict]} {test.baseline} ({size}).")
    return found or [f"No contestant differs from the baseline at the level {level:g}, so no winner is named."]


def cautions(scores: Scores) -> list[str]:
    runs = scores.runs
    found = []
    if scores.refused:
        found.append(f"Left out, since every run was refused: {listing(scores.refused)}.")
    if scores.unshared:
        found.append(f"Left out of the means, since not every contestant ran on them: {listing(scores.unshared)}.")
    if not scores.is_paired:
        found.append("No problem was given to all contestants, so their means are over different problems.")
    for (contestant, status), own in runs[runs["status"].isin(FAILED)].groupby(["contestant", "status"], sort=False):
        note = own["note"].iloc[0]
        why = f" The first says: {note[:LONGEST_NOTE]}" if note else ""
        found.append(
            f"{contestant} has {counted(len(own), 'run')} with the status {status}, charged the time limit.{why}"
        )
    for contestant, own in runs[runs["flag"] != ""].groupby("contestant", sort=False):
        first = own.iloc[0]
        found.append(
            f"{contestant} has {counted(len(own), 'contradicted run')}, charged the time limit. "
            f"On {first['case']} it {first['flag']}."
        )
    if (runs["time_limit"].isna() & ~runs["proven"]).any():
        found.append("Some runs have no time limit on record. Without a proof, they are charged the longest run.")
    for column, what in (("time_limit", "time limits"), ("gap_limit", "gaps")):
        if (runs.groupby("case")[column].nunique() > 1).any():
            found.append(f"Runs of one problem had different {what}, so their times are not on equal terms.")
    if len(_distinct(runs["machine"])) > 1:
        found.append("The runs are from different machines, so their times may not be comparable.")
    return found
