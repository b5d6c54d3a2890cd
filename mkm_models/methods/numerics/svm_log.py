"""An SVM's multipliers for a certificate, with as few digits as still prove what the search claims."""

import math

from ...limits import EPSILON
from ..compiling import inner
from ..driver.node_log import (
    EXACT,
    MOST_HALVINGS,
    NodeLog,
    begin_multipliers,
    coarsest_unit,
    in_units,
    log_multiplier,
)
from .svm_state import Svm

ROUNDINGS = 3  # of each term of the dual's value, beside those of its sum


@inner
def _rounded_value(svm: Svm, unit: float, no_cap: float) -> float:
    """The dual value that a checker finds once the multipliers are rounded to this unit.

    It puts each back under its cap, unless that is `no_cap`. With a bias it shrinks the heavier class until Σa = 0.
    """
    support = svm.per_column
    a = svm.per_free
    count = 0
    positive_sum = 0.0
    negative_sum = 0.0
    for j in svm.labelled[: svm.scalars.labelled_count]:
        multiplier = unit * in_units(abs(svm.a[j]), unit)
        if svm.caps[j] != no_cap:
            multiplier = min(multiplier, svm.caps[j])
        if multiplier > 0:
            support[count] = j
            a[count] = svm.y[j] * multiplier
            positive_sum += max(a[count], 0.0)
            negative_sum += max(-a[count], 0.0)
            count += 1

    linear = 0.0
    quadratic = 0.0
    magnitude = 0.0  # Σ |a_j| √K_jj
    linear_magnitude = 0.0
    for place in range(count):
        j = int(support[place])
        if svm.shift > 0:
            a[place] *= min(positive_sum, negative_sum) / (positive_sum if a[place] > 0 else negative_sum)
        kernel_row = svm.gram[j]
        with_earlier = 0.0
        for earlier in range(place):
            with_earlier += kernel_row[int(support[earlier])] * a[earlier]
        quadratic += a[place] * (2 * with_earlier + svm.diagonal[j] * a[place])
        gain = 2 * a[place] * (svm.y[j] - svm.offset[j])
        linear += gain
        linear_magnitude += abs(gain)
        magnitude += abs(a[place]) * math.sqrt(abs(svm.diagonal[j]))
    return linear - quadratic - (count + ROUNDINGS) * EPSILON * (magnitude * magnitude + linear_magnitude)


@inner
def _unit_for(svm: Svm, needed: float, no_cap: float) -> float:
    largest = 0.0
    for j in svm.labelled[: svm.scalars.labelled_count]:
        largest = max(largest, abs(svm.a[j]))
    unit = coarsest_unit(largest)
    for _ in range(MOST_HALVINGS):
        if _rounded_value(svm, unit, no_cap) >= needed:
            return unit
        unit /= 2
    return EXACT


@inner
def log_multipliers(svm: Svm, log: NodeLog, needed: float, no_cap: float) -> None:
    """Those that are not 0, rounded so that their dual value is still `needed`. A cap of `no_cap` stands for none."""
    unit = _unit_for(svm, needed, no_cap)
    count_at = begin_multipliers(log, unit)
    for j in svm.labelled[: svm.scalars.labelled_count]:
        written = in_units(abs(svm.a[j]), unit)
        if written != 0:
            log_multiplier(log, count_at, j, written)
