"""Each contestant against the baseline: ratios with their intervals, and tests of significance."""

import math
from dataclasses import asdict, dataclass, fields

import numpy as np
import pandas as pd

from ...errors import InputError
from ...text import listing
from .scores import NODE_SHIFT, Scores
from .statistics import DECIMALS, holm, mcnemar, ratio_with_interval, wilcoxon
from .summary import WIN_FACTOR

FEWEST_INSTANCES = 10  # for a test, as in IPET
TOO_FEW = "too few instances"
NO_DIFFERENCE = "no difference shown"
_BETTER = {"seconds": "faster", "nodes": "fewer nodes", "proven": "proves more"}
_WORSE = {"seconds": "slower", "nodes": "more nodes", "proven": "proves fewer"}


@dataclass
class Comparison:
    """One measure of one contestant against the baseline: a row of a report's `tests`."""

    contestant: str
    baseline: str
    measure: str
    test: str
    instances: int
    better: int  # instances on which the contestant is better: by the factor of a win, or by a proof
    worse: int
    ratio: float = math.nan  # of the contestant's mean to the baseline's
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    p_corrected: float = math.nan
    verdict: str = TOO_FEW
    winner: str = ""


@dataclass(frozen=True)
class _Evidence:
    comparison: Comparison
    side: int = 0  # -1 for the contestant, 1 for the baseline, 0 if the test and the means point different ways
    differs: bool = False  # on some instance. If not, the test cannot reject, and costs the others no power


def baseline_among(contestants: list[str], wanted: str | None) -> str:
    """By default the first, so that the choice does not depend on the results. A part of a name will do, if unique."""
    if wanted is None:
        return contestants[0]
    exact = [name for name in contestants if wanted in (name, name.replace(" / ", "/"))]
    fitting = exact or [name for name in contestants if wanted in name.split(" / ") or wanted in name.split()]
    if len(fitting) != 1:
        raise InputError(f"the baseline {wanted!r} must name one of the contestants: {listing(contestants, most=30)}")
    return fitting[0]


def _by_ranks(logs: pd.DataFrame, measure: str, shift: float, level: float) -> _Evidence:
    """`logs` has two columns, the contestant's and the baseline's."""
    contestant, baseline = logs.columns
    own = logs[contestant].to_numpy()
    theirs = logs[baseline].to_numpy()
    own_values = np.exp(own) - shift
    their_values = np.exp(theirs) - shift
    differences = np.round(own - theirs, DECIMALS)
    better = int(((WIN_FACTOR * own_values <= their_values) & (differences < 0)).sum())
    worse = int(((WIN_FACTOR * their_values <= own_values) & (differences > 0)).sum())
    interval = ratio_with_interval(own, theirs, shift, level)
    comparison = Comparison(contestant, baseline, measure, "Wilcoxon", len(logs), better, worse, *interval)
    if len(logs) < FEWEST_INSTANCES:
        return _Evidence(comparison)
    comparison.p, side = wilcoxon(differences)
    return _Evidence(comparison, side if side == np.sign(differences.mean()) else 0, bool(differences.any()))


def _by_proofs(proven: pd.DataFrame) -> _Evidence:
    contestant, baseline = proven.columns
    better = int((proven[contestant] & ~proven[baseline]).sum())
    worse = int((proven[baseline] & ~proven[contestant]).sum())
    comparison = Comparison(contestant, baseline, "proven", "McNemar", len(proven), better, worse)
    if len(proven) < FEWEST_INSTANCES:
        return _Evidence(comparison)
    comparison.p = mcnemar(better, worse)
    return _Evidence(comparison, int(np.sign(worse - better)), better + worse > 0)


def _evidence(scores: Scores, pair: list[str], level: float) -> list[_Evidence]:
    log_seconds = scores.log_seconds[pair].dropna()
    found = [_by_ranks(log_seconds, "seconds", scores.shift, level)]
    both_solve = scores.solved[pair].all(axis=1)  # the tree of a stopped run says nothing of the whole tree
    if scores.log_nodes[pair].notna().any().all():
        found.append(_by_ranks(scores.log_nodes.loc[both_solve, pair].dropna(), "nodes", NODE_SHIFT, level))
    return [*found, _by_proofs(scores.proven.loc[log_seconds.index, pair])]


def against_baseline(scores: Scores, baseline: str, level: float) -> pd.DataFrame:
    """A row for each other contestant and each measure. Holm's correction is over all these tests together."""
    others = [name for name in scores.contestants if name != baseline]
    found = [evidence for name in others for evidence in _evidence(scores, [name, baseline], level)]
    for evidence in found:
        if not math.isnan(evidence.comparison.p):
            evidence.comparison.p_corrected = 1.0
            evidence.comparison.verdict = NO_DIFFERENCE
    tested = [evidence for evidence in found if evidence.differs]
    for evidence, corrected in zip(tested, holm([evidence.comparison.p for evidence in tested])):
        comparison = evidence.comparison
        comparison.p_corrected = float(corrected)
        if corrected <= level and evidence.side:
            comparison.winner = comparison.contestant if evidence.side < 0 else baseline
            comparison.verdict = (_BETTER if evidence.side < 0 else _WORSE)[comparison.measure]
    names = [field.name for field in fields(Comparison)]
    return pd.DataFrame([asdict(evidence.comparison) for evidence in found], columns=names)
