"""The statistics of a report. Each function takes one value for each instance, and knows nothing of runs.

A shifted geometric mean is exp(mean(log(v + shift))) - shift. The arguments called `logs` hold log(v + shift).
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

FEWEST_FOR_INTERVAL = 3  # instances
DECIMALS = 12  # differences of logarithms that agree this far are ties


def unshifted(mean_log: np.ndarray | float, shift: float) -> np.ndarray:
    """The shifted geometric mean that belongs to a mean of `logs`."""
    return np.maximum(0.0, np.round(np.exp(mean_log) - shift, DECIMALS))


def ratio_with_interval(
    logs: np.ndarray, baseline_logs: np.ndarray, shift: float, level: float
) -> tuple[float, float, float]:
    """The ratio of two shifted geometric means over the same n instances, and its confidence interval.

    Let r be the logarithm of the ratio, and r_i the same without instance i. Tukey's jackknife estimates the variance
    of r by (n - 1) / n · Σ (r_i - mean of the r_i)², and the interval is r ± t · √variance, with Student's quantile t
    for n - 1 degrees of freedom. With no shift this is the paired t interval of the logarithms.
    """
    count = len(logs)
    if not count:
        return math.nan, math.nan, math.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = float(unshifted(logs.mean(), shift) / unshifted(baseline_logs.mean(), shift))
        if count < FEWEST_FOR_INTERVAL:
            return ratio, math.nan, math.nan
        without_one = unshifted((logs.sum() - logs) / (count - 1), shift)
        baseline_without_one = unshifted((baseline_logs.sum() - baseline_logs) / (count - 1), shift)
        variance = (count - 1) * np.log(without_one / baseline_without_one).var()
    factor = float(np.exp(stats.t.ppf(1 - level / 2, count - 1) * np.sqrt(variance)))
    return ratio, ratio / factor, ratio * factor


def wilcoxon(differences: np.ndarray) -> tuple[float, int]:
    """The two-sided signed-rank test: its p, and the sign of the side with the larger rank sum. Zeros are left out."""
    differences = np.round(differences, DECIMALS)
    differences = differences[differences != 0]
    if not len(differences):
        return 1.0, 0
    signed_ranks = np.sign(differences) * stats.rankdata(np.abs(differences))
    return float(stats.wilcoxon(differences).pvalue), int(np.sign(signed_ranks.sum()))


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided test, from the counts of instances that just one of two contestants proves."""
    if not only_first + only_second:
        return 1.0
    return float(stats.binomtest(only_first, only_first + only_second).pvalue)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's correction: the k-th smallest of m values is multiplied by m - k + 1, and none falls below an earlier one.

    Rejecting where the result is at most the level errs anywhere with at most that probability, however the tests
    depend on one another.
    """
    given = np.array(p_values, dtype=float)
    order = np.argsort(given, kind="stable")
    multiplied = given[order] * np.arange(len(given), 0, -1)
    corrected = np.empty(len(given))
    corrected[order] = np.minimum(1.0, np.maximum.accumulate(multiplied))
    return corrected
