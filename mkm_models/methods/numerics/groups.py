"""The rules on labels, in the form that a compiled search needs.

Links tie open points into *groups*. Each member's label is its parity times the label of the group's *leader*, so a
search branches on leaders alone. A *count* is a weighted size of the class +1, which must lie in a range. As groups
take labels, the interval of values that each count can still take narrows, and a node is infeasible once one of those
intervals misses its range.
"""

from typing import NamedTuple

import numpy as np

from ..compiling import inner
from ..label_rules import LabelRules

END = -1  # of a group's chain of members
NO_COUNT = -1
FIX = 1  # the directions of `narrow_counts`
UNDO = -1


class Groups(NamedTuple):
    """A group is known by its leader, from which `next_member` leads through the others to END."""

    leaders: np.ndarray
    next_member: np.ndarray
    parity: np.ndarray
    swing: np.ndarray  # [count, leader]: by how much the count is larger with the leader +1 than with -1
    low: np.ndarray  # each count's allowed range
    high: np.ndarray
    least: np.ndarray  # and what it can still come to at the present node
    most: np.ndarray
    likely: np.ndarray  # written by `guess_labels`: each open leader's likelier label
    likely_count: np.ndarray  # and each count under those labels


def groups_of(rules: LabelRules) -> Groups:
    """With every group open."""
    size = len(rules.given)
    counts = rules.binding
    next_member = np.full(size, END)
    for follower in np.setdiff1d(rules.open, rules.leaders).tolist():
        leader = rules.leader[follower]
        next_member[follower] = next_member[leader]
        next_member[leader] = follower
    sizes = np.array([count.sizes for count in counts]).reshape(len(counts), size)
    swing = np.array([np.bincount(rules.leader, row * rules.parity, size) for row in sizes]).reshape(sizes.shape)
    with_leaders_negative = sizes @ (rules.parity < 0)
    return Groups(
        leaders=rules.leaders.astype(np.int64),
        next_member=next_member,
        parity=rules.parity.astype(np.int64),
        swing=swing,
        low=np.array([count.low for count in counts], float),
        high=np.array([count.high for count in counts], float),
        least=with_leaders_negative + np.minimum(swing, 0).sum(axis=1),
        most=with_leaders_negative + np.maximum(swing, 0).sum(axis=1),
        likely=np.zeros(size, np.int64),
        likely_count=np.zeros(len(counts)),
    )


def labels_from(rules: LabelRules, leaders: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The given labels, and those of the groups whose leaders have these signs. All others are 0."""
    of_leader = np.zeros(len(rules.given), np.int64)
    of_leader[leaders] = signs
    return np.where(rules.given == 0, of_leader[rules.leader] * rules.parity, rules.given)


@inner
def narrow_counts(groups: Groups, leader: int, label: int, direction: int) -> None:
    """Narrow the counts' intervals as the group takes its label, if `direction` is FIX. UNDO widens them again."""
    for count in range(len(groups.low)):
        change = label * groups.swing[count, leader]
        groups.least[count] += direction * max(change, 0.0)
        groups.most[count] += direction * min(change, 0.0)


@inner
def is_infeasible(groups: Groups) -> bool:
    """Whether some count is out of its range, whatever labels the open groups take."""
    infeasible = False
    for count in range(len(groups.low)):
        infeasible |= groups.least[count] > groups.high[count] or groups.most[count] < groups.low[count]
    return infeasible


@inner
def guess_labels(groups: Groups, labels: np.ndarray, f: np.ndarray) -> int:
    """Give each open group the `likely` label that f suggests. Returns a count that this violates, or NO_COUNT."""
    for count in range(len(groups.low)):
        groups.likely_count[count] = groups.least[count]
    for leader in groups.leaders:
        if labels[leader] != 0:
            continue
        score = f[leader]
        member = groups.next_member[leader]
        while member != END:
            score += groups.parity[member] * f[member]
            member = groups.next_member[member]
        groups.likely[leader] = 1 if score >= 0 else -1
        for count in range(len(groups.low)):
            groups.likely_count[count] += max(groups.likely[leader] * groups.swing[count, leader], 0.0)
    for count in range(len(groups.low)):
        if not groups.low[count] <= groups.likely_count[count] <= groups.high[count]:
            return count
    return NO_COUNT


@inner
def flip_helps(groups: Groups, leader: int, count: int) -> bool:
    """After `guess_labels`: whether the group's other label would move the violated count towards its range."""
    fall = groups.likely[leader] * groups.swing[count, leader]
    is_too_high = groups.likely_count[count] > groups.high[count]
    return fall > 0 if is_too_high else fall < 0
