"""The rules on labels as a compiled search needs them: groups that take one sign, and what that does to each count."""

from typing import NamedTuple

import numpy as np

from ..label_rules import LabelRules
from .compiling import inner

END = -1  # of a group's chain of members


class Groups(NamedTuple):
    """A group is known by its leader. `least` and `most` are what each count can still come to."""

    leaders: np.ndarray
    next_member: np.ndarray
    parity: np.ndarray
    swing: np.ndarray  # [count, leader]: by how much the count is larger with the leader +1 than with -1
    low: np.ndarray
    high: np.ndarray
    least: np.ndarray
    most: np.ndarray
    likely: np.ndarray  # scratch space: each open leader's likelier label
    total: np.ndarray  # and each count under those labels


def groups_of(rules: LabelRules) -> Groups:
    size, counts = len(rules.given), rules.binding
    next_member = np.full(size, END)
    for point in np.setdiff1d(rules.open, rules.leaders).tolist():
        next_member[point], next_member[rules.leader[point]] = next_member[rules.leader[point]], point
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
        total=np.zeros(len(counts)),
    )


def labels_from(rules: LabelRules, leaders: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The given labels, and those of the groups whose leaders have these signs."""
    of_leader = np.zeros(len(rules.given), np.int64)
    of_leader[leaders] = signs
    return np.where(rules.given == 0, of_leader[rules.leader] * rules.parity, rules.given)


@inner
def commit(groups: Groups, leader: int, label: int, direction: int) -> None:
    """Narrow the counts as the group takes its label, with `direction` +1; or undo that, with -1."""
    for r in range(len(groups.low)):
        change = label * groups.swing[r, leader]
        groups.least[r] += direction * max(change, 0.0)
        groups.most[r] += direction * min(change, 0.0)


@inner
def are_broken(groups: Groups) -> bool:
    """Whether some count is out of reach, whatever labels the open groups take."""
    broken = False
    for r in range(len(groups.low)):
        broken |= groups.least[r] > groups.high[r] or groups.most[r] < groups.low[r]
    return broken


@inner
def follow(groups: Groups, labels: np.ndarray, f: np.ndarray) -> int:
    """Give each open group the `likely` label that f suggests. Returns a count that this breaks, or -1."""
    for r in range(len(groups.low)):
        groups.total[r] = groups.least[r]
    for leader in groups.leaders:
        if labels[leader] == 0:
            pull, member = f[leader], groups.next_member[leader]
            while member != END:
                pull += groups.parity[member] * f[member]
                member = groups.next_member[member]
            groups.likely[leader] = 1 if pull >= 0 else -1
            for r in range(len(groups.low)):
                groups.total[r] += max(groups.likely[leader] * groups.swing[r, leader], 0.0)
    for r in range(len(groups.low)):
        if not groups.low[r] <= groups.total[r] <= groups.high[r]:
            return r
    return -1


@inner
def mends(groups: Groups, leader: int, count: int) -> bool:
    """After `follow`: whether the group's other label would move the broken count the right way."""
    excess = groups.total[count] - groups.high[count]
    return groups.likely[leader] * groups.swing[count, leader] * (1 if excess > 0 else -1) > 0
