"""The relaxation at a node of SMKM's search, compiled, and why its bound is valid.

A node has chosen a slab low ≤ b ≤ high on one side of 0, and labels d_j for some of the unlabelled points. It covers
all classifiers in the slab, under all labellings that complete those labels.

The sum of the K largest entries of v is the least, over s, of Σ_j max(0, v_j + s) - K s (Lemma 2 of Dong et al.). So
with cost_j = C weight_j, the task's objective is the least, over the *level* s, of

    Σ_labelled weight_i max(0, 1 - y_i f_i) + Σ_unlabelled cost_j max(0, s - d_j f_j) - C K s.

Three steps turn that into a convex program in z = (w, b, s), and none can raise the least value:

1. The term of an open point is never negative, so it is left out. If K is near the number of unlabelled points, that
   loses too much. Then the term stays, with d_j f_j replaced by something no smaller: the chord of |f_j| over the
   interval that f_j can take in the slab.
2. The best s is the K-th smallest margin d_j f_j. That is at most the K-th smallest |f_j|, and so at most |b| + `sway`.
   On one side of 0, |b| is linear, so this is a row. It stops s from rising for free while few points have labels.
3. That row and the slab's two ends enter as penalties, which are 0 wherever they hold.

The result has the form of `ball_program.py`, where any multipliers give a bound.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..compiling import inner
from ..numerics.groups import END, NO_COUNT, Groups, guess_labels
from .ball_program import BIAS, LEVEL, OUTSIDE_BALL, Program, dot, dual_bound
from .interior_point import Newton, centre, has_broken_down, step

# The program's rows are the labelled points, then these three, and then the unlabelled points that are in use.
LOW_ROW = 0  # b ≥ low
HIGH_ROW = 1  # -b ≥ -high
LEVEL_ROW = 2  # |b| - s ≥ -sway
SLAB_ROWS = 3

WARM_STEPS = 12  # after which a start from the parent's solution counts as jammed
MOST_STEPS = 60  # at one node
WARM_BARRIER = 0.03  # the barrier weight of a start from the parent's solution
ROUGH = 0.5  # a node is branched on once its duality gap is below this share of its bound's distance to the cutoff


@dataclass
class NodeScalars:
    bias_low: float = 0.0  # the slab
    bias_high: float = 0.0
    candidate_value: float = math.inf
    steps: int = 0  # of the interior-point method, in all nodes so far


class Node(NamedTuple):
    """The unlabelled points, their labels at the present node, and the best answer that any node has suggested."""

    points: np.ndarray  # each as (x, 1)
    costs: np.ndarray
    lengths: np.ndarray  # ‖x‖
    places: np.ndarray  # of these points in the data
    labelled_rows: int  # how many of the program's rows are labelled points
    row_places: np.ndarray  # of each row's point in the data
    by_sign: bool  # no rule limits the labels, so each point is best off with the sign of f
    labels: np.ndarray  # 0 for an open point
    trial: np.ndarray  # the iterate's z, drawn into the ball and the slab
    f: np.ndarray  # at the last trial that was below the cutoff
    trial_labels: np.ndarray
    candidate: np.ndarray  # its z
    candidate_labels: np.ndarray
    scalars: NodeScalars


@inner
def set_slab(program: Program, node: Node, low: float, high: float) -> None:
    node.scalars.bias_low = low
    node.scalars.bias_high = high
    program.targets[node.labelled_rows + LOW_ROW] = low
    program.targets[node.labelled_rows + HIGH_ROW] = -high
    program.rows[node.labelled_rows + LEVEL_ROW, BIAS] = 1.0 if low >= 0 else -1.0


@inner
def add_row(program: Program, node: Node, j: int, slope: float, intercept: float) -> None:
    """Add the term  cost_j max(0, s - slope f_j - intercept).  Every such row has -1 for s already."""
    if node.costs[j] == 0:  # its multiplier would have no room
        return
    r = program.scalars.row_count
    for i in range(node.points.shape[1]):
        program.rows[r, i] = slope * node.points[j, i]
    program.targets[r] = -intercept
    program.caps[r] = node.costs[j]
    node.row_places[r] = node.places[j]
    program.scalars.row_count += 1


@inner
def add_chords(program: Program, node: Node) -> None:
    """Add a row for each open point, with the chord of |f_j| in place of its margin."""
    for j in range(len(node.labels)):
        if node.labels[j] != 0:
            continue
        low = node.scalars.bias_low - node.lengths[j]
        high = node.scalars.bias_high + node.lengths[j]
        if low >= 0:
            slope = 1.0
        elif high <= 0:
            slope = -1.0
        else:
            slope = (high + low) / (high - low)
        add_row(program, node, j, slope, abs(low) - slope * low)


@inner
def _offer_candidate(node: Node, groups: Groups, labelled_part: float) -> None:
    """Complete the labels as f suggests. Keep the trial as the candidate if they are allowed and it is the best yet.

    `labelled_part` is the objective without the unlabelled points' terms.
    """
    f = node.f
    labels = node.trial_labels
    if node.by_sign:
        for j in range(len(f)):
            labels[j] = 1 if f[j] >= 0 else -1
    else:
        if guess_labels(groups, node.labels, f) != NO_COUNT:
            return
        for j in range(len(f)):
            labels[j] = node.labels[j]
        for leader in groups.leaders:
            j = leader if node.labels[leader] == 0 else END
            while j != END:
                labels[j] = groups.likely[leader] * groups.parity[j]
                j = groups.next_member[j]

    objective = labelled_part
    for j in range(len(f)):
        objective += node.costs[j] * max(0.0, node.trial[LEVEL] - labels[j] * f[j])
    if objective < node.scalars.candidate_value:
        node.scalars.candidate_value = objective
        for i in range(len(node.trial)):
            node.candidate[i] = node.trial[i]
        for j in range(len(f)):
            node.candidate_labels[j] = labels[j]


@inner
def _primal_value(program: Program, node: Node, groups: Groups, cutoff: float) -> float:
    """The program's objective at the trial point. If that is below the cutoff, update `f` and offer the point."""
    trial = node.trial
    size = len(trial)
    length = math.sqrt(max(1.0, dot(program.z, program.z, size - OUTSIDE_BALL)))
    for i in range(size - OUTSIDE_BALL):
        trial[i] = program.z[i] / length
    trial[BIAS] = min(max(program.z[BIAS], node.scalars.bias_low), node.scalars.bias_high)
    trial[LEVEL] = program.z[LEVEL]

    labelled_part = dot(program.cost, trial, size)
    other_part = 0.0
    for r in range(program.scalars.row_count):
        loss = program.caps[r] * max(0.0, program.targets[r] - dot(program.rows[r], trial, size))
        if r < node.labelled_rows:
            labelled_part += loss
        else:
            other_part += loss

    if labelled_part + other_part < cutoff:
        for j in range(len(node.f)):
            node.f[j] = dot(node.points[j], trial, node.points.shape[1])
        _offer_candidate(node, groups, labelled_part)
    return labelled_part + other_part


@inner
def _move_to_origin(program: Program, ball_multiplier: float) -> None:
    for i in range(len(program.z)):
        program.z[i] = 0.0
    program.scalars.ball_multiplier = ball_multiplier


@inner
def solve_node(
    program: Program, newton: Newton, node: Node, groups: Groups, is_warm: bool, parent_bound: float, cutoff: float
) -> float:
    """Returns a bound: one that reaches the cutoff, or one that is near enough to the program's value to branch.

    If `is_warm`, z and the ball's multiplier are the parent's.
    """
    bound = -math.inf
    centre(program, WARM_BARRIER)
    for steps in range(0 if is_warm else WARM_STEPS, MOST_STEPS):
        if steps == WARM_STEPS:  # a cold start, with the ball's slack of 1/2 on the central path
            cold_barrier = program.bias_reach
            _move_to_origin(program, 2 * cold_barrier)
            centre(program, cold_barrier)
        step(program, newton)
        node.scalars.steps += 1
        if has_broken_down(program):
            _move_to_origin(program, 1.0)
            continue
        bound = max(bound, dual_bound(program))
        value = _primal_value(program, node, groups, cutoff)
        best_bound = max(bound, parent_bound)
        must_branch = best_bound < cutoff and value - best_bound < ROUGH * (cutoff - best_bound)
        if bound >= cutoff or must_branch:
            break
    return bound
