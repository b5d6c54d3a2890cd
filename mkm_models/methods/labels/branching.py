"""Which group the label search branches on. The choice decides the size of the tree, and never a bound's validity."""

from ..compiling import inner
from ..numerics.active_set import NO_POINT, ON_MARGIN
from ..numerics.groups import END, NO_COUNT, Groups, flip_helps, guess_labels
from ..numerics.svm_state import Svm

LEAST_RISE = 1e-3  # of the gap; lets a group whose likelier label costs nothing be ranked by its other label
SCORING_WORK = 20  # for each point, in multiplications


@inner
def _estimated_rise(shortfall: float, variance: float, cap: float) -> float:
    """About how much the bound rises when a point that falls short of its margin gets its label.

    It is the most of 2 λ shortfall - λ² variance over 0 ≤ λ ≤ cap: the dual along the point's own multiplier.
    """
    if shortfall <= 0:
        return 0.0
    if shortfall < cap * variance:
        return shortfall * shortfall / variance
    return cap * (2 * shortfall - cap * variance)


@inner
def _likely_labels_cost(svm: Svm, groups: Groups) -> bool:
    """Whether some open point would have a loss under its group's likely label."""
    has_loss = False
    for leader in groups.leaders:
        j = leader if svm.y[leader] == 0 else END
        while j != END:
            margin = groups.likely[leader] * groups.parity[j] * svm.f[j]
            has_loss |= margin < 1 - ON_MARGIN and svm.caps[j] > 0
            j = groups.next_member[j]
    return has_loss


@inner
def choose_group(svm: Svm, groups: Groups, gap: float, every_labelling: bool) -> int:
    """The leader of the open group whose two labels raise the bound most, by the product of the two estimates.

    A rise counts up to the `gap` between the bound and the cutoff. The result is NO_POINT if the likely labels are
    allowed and cost nothing more, because the node's SVM then solves the node. If they cost nothing but violate a
    count, only a group whose other label helps that count is chosen.
    """
    size = len(svm.y)
    violated = guess_labels(groups, svm.y, svm.f)
    any_will_do = every_labelling or _likely_labels_cost(svm, groups)
    if not any_will_do and violated == NO_COUNT:
        return NO_POINT

    variance = svm.per_column  # the diagonal of the Schur complement: what the free points leave unexplained
    for j in range(size):
        variance[j] = svm.diagonal[j] + svm.shift
    for r in range(svm.scalars.free_count):
        row = svm.factor[r]
        for j in range(size):
            variance[j] -= row[j] * row[j]

    best_score = -1.0
    chosen = NO_POINT
    for leader in groups.leaders:
        if svm.y[leader] != 0 or not (any_will_do or flip_helps(groups, leader, violated)):
            continue
        likely_rise = 0.0
        other_rise = 0.0
        j = leader
        while j != END:
            margin = groups.likely[leader] * groups.parity[j] * svm.f[j]
            unexplained = max(variance[j], 0.0)
            likely_rise += _estimated_rise(1 - margin, unexplained, svm.caps[j])
            other_rise += _estimated_rise(1 + margin, unexplained, svm.caps[j])
            j = groups.next_member[j]
        score = (min(gap, likely_rise) + LEAST_RISE * gap) * min(gap, other_rise)
        if score > best_score:
            best_score = score
            chosen = leader
    svm.scalars.work += (svm.scalars.free_count + SCORING_WORK) * size
    return chosen
