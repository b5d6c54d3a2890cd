"""One node's program from start to end: solve it, prove its bound, and begin again if rounding spoils the proof."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...compiling import as_record, inner
from .ball import HIGH, Bracket, first_multiplier, new_bracket, next_multiplier, open_bracket, reprice
from .basis import Basis, new_basis
from .bound import Proof, gather, gather_ray, new_proof, proven, refine
from .dual import INFEASIBLE, INTERRUPTED, OPTIMAL, solve
from .program import Program
from .start import has_artificial_bound, is_unbounded, recompute_value, restart
from .vectors import copy, largest_size

CLOSED, OPEN, UNFINISHED, UNBOUNDED, FAILED = range(5)
FIRST_BOX = 1e5  # in usual levels
FIRST_TOLERANCE = 1e-10
WIDER_BOX = 1e3  # the factor for each new attempt that an artificial bound causes
WIDER_TOLERANCE = 10.0  # and for each other one, after the second
MOST_ATTEMPTS = 5
OVERSHOOT = 1e-9  # the running value must pass the cutoff by this share, so that the proven one does too
FAR = 1e3  # x is refined if it has been so many times as large as it is


@dataclass
class NodeScalars:
    bound: float = -math.inf
    failed_attempts: int = 0
    needs_restart: bool = True
    is_refined: bool = False


class Node(NamedTuple):
    basis: Basis
    proof: Proof
    bracket: Bracket
    point: np.ndarray  # the solution of a node that is OPEN
    now: NodeScalars


def new_node(program: Program) -> Node:
    point = np.zeros(len(program.cost))
    return Node(new_basis(program), new_proof(program), new_bracket(program), point, as_record(NodeScalars()))


def forget(program: Program, node: Node) -> None:
    """Make the next solve independent of all earlier ones."""
    node.basis.saved.ball_multiplier = first_multiplier(program)
    node.basis.saved.box = FIRST_BOX * program.usual_level
    node.basis.saved.tolerance = FIRST_TOLERANCE * program.usual_level
    node.basis.passing.releases = 0
    node.now.needs_restart = True


@inner
def begin_node(node: Node) -> None:
    node.now.failed_attempts = 0
    node.now.is_refined = False
    node.basis.passing.steps = 0
    open_bracket(node.bracket)


@inner
def _try_again(node: Node, is_boxed: bool) -> None:
    node.now.failed_attempts += 1
    node.now.needs_restart = True
    node.now.is_refined = False
    open_bracket(node.bracket)
    if is_boxed:
        node.basis.saved.box *= WIDER_BOX
    elif node.now.failed_attempts > 1:
        node.basis.saved.tolerance *= WIDER_TOLERANCE


@inner
def solve_node(program: Program, node: Node, level: np.ndarray, cutoff: float, is_last: bool, until_work: int) -> int:
    """CLOSED if the proven bound reaches the cutoff. `is_last` says that no binary is open, so `point` must be exact.

    An OPEN node's bound is minus infinity if its program may be unbounded. After UNFINISHED it can be called again.
    """
    basis = node.basis
    while node.now.failed_attempts < MOST_ATTEMPTS:
        if node.now.needs_restart and not restart(program, basis, level, until_work):
            return UNFINISHED
        node.now.needs_restart = False
        target = math.inf
        if node.now.failed_attempts == 0:
            target = cutoff + OVERSHOOT * (abs(cutoff) + program.usual_cost * program.usual_level)
        outcome = solve(program, basis, level, target, until_work)
        if outcome == INTERRUPTED:
            return UNFINISHED
        if outcome == OPTIMAL and not node.now.is_refined:
            has_drifted = basis.saved.farthest > FAR * (largest_size(basis.x) + program.usual_level)
            if is_last or has_drifted or node.now.failed_attempts:
                refine(program, basis, node.proof)
                recompute_value(program, basis)
                node.now.is_refined = True
                continue

        if outcome == INFEASIBLE:
            gather_ray(program, basis, node.proof)
        else:
            gather(program, basis, node.proof, 1.0)
        node.now.bound = proven(program, basis, node.proof)
        if node.now.bound >= cutoff:
            return CLOSED
        is_boxed = has_artificial_bound(basis)
        if outcome != OPTIMAL or (node.now.bound == -math.inf and not is_boxed):
            _try_again(node, is_boxed)
            continue

        copy(node.point, basis.x)
        if basis.saved.ball_multiplier > 0:
            gap = 0.0 if is_last else max(cutoff - basis.saved.value, 0.0)
            multiplier = next_multiplier(program, basis, node.bracket, gap, node.point)
            if multiplier > 0:
                if node.bracket.multiplier[HIGH] == math.inf and _misses_ball(program, node):
                    return CLOSED
                node.now.needs_restart = not reprice(program, basis, multiplier)
                node.now.is_refined = False
                continue
        if node.now.bound > -math.inf or (not is_last and basis.saved.value < cutoff):
            return OPEN
        if is_last and is_unbounded(program, basis, level):
            return UNBOUNDED
        _try_again(node, is_boxed)
    node.now.bound = -math.inf
    node.now.needs_restart = True
    return FAILED


@inner
def _misses_ball(program: Program, node: Node) -> bool:
    """Whether the multipliers, with the objective left out, show that no point satisfies the quadratic row."""
    gather(program, node.basis, node.proof, 0.0)
    node.now.bound = proven(program, node.basis, node.proof)
    return node.now.bound == math.inf
