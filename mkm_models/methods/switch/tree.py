"""The tree of `switch`, depth first, compiled.

A node's bound is the least price of its binaries, plus the value of the convex program in which every open binary
leaves its rows loose. No way to fix the open binaries costs less or loosens a row further, so that bounds the subtree.

A *guess* is a child that fixes all open binaries at once, in the hope of a solution. It is no part of the proof: the
search returns to its parent, and closes that or branches on it.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..compiling import as_record, compiled, inner
from ..driver.node_log import NodeLog, is_full, log_number, new_log
from ..driver.trees import EXHAUSTED, FOUND, PAUSED
from .assignment import Assignment, fix, fix_only, least_price, new_assignment, undo
from .branching import (
    NO_LITERAL,
    Estimates,
    choose_literal,
    estimate_rises,
    guess_all,
    learn,
    most_urgent,
    new_estimates,
    shun_violated_rows,
)
from .logic import Logic
from .relaxation.node import CLOSED, FAILED, UNBOUNDED, UNFINISHED, Node, begin_node, new_node, solve_node
from .relaxation.program import Program
from .relaxation.vectors import as_index, copy

LOGIC_LEAF, RAY, LEAF = range(-3, 0)  # a node in the log begins with one of these, or with its first child's literal
ENTERING, AT_NODE, DONE_WITH_NODE = range(3)
GUESS = -1  # in the path, in place of a literal
FIRST_GUESSES = 2  # at the root: by the estimates, and if that finds nothing, by the rows that hold already
SAVED_NUMBERS = 1 << 24  # the room for the bases along the path; past it, the deepest overwrite the shallowest
MOST_FAILURES = 100  # from then on, a node whose program cannot be solved is left with its parent's bound
NODE_WORK = 300


@dataclass
class TreeScalars:
    stage: int = ENTERING
    depth: int = 0
    nodes: int = 0
    most_nodes: float = math.inf
    failures: int = 0
    root_bound: float = -math.inf
    leaf_bound: float = math.inf
    has_guessed: bool = False  # at this node
    first_guesses: int = 0  # that are still to be made, unless there is an incumbent
    is_unbounded: bool = False


class Tree(NamedTuple):
    """The path from the root, with an entry for each depth, and the state of the node at its end."""

    literal: np.ndarray
    is_second_child: np.ndarray
    trail_length: np.ndarray
    bound: np.ndarray
    value: np.ndarray  # of the program alone
    predicted: np.ndarray  # the rise of that value, for the literal's two values
    waiting: np.ndarray  # how many of the nodes above have a child still to come, and so need their basis
    saved_basis: np.ndarray  # a line for each of those nodes
    saved_depth: np.ndarray  # whose basis each line holds
    node: Node
    assignment: Assignment
    estimates: Estimates
    log: NodeLog
    now: TreeScalars


def new_tree(program: Program, logic: Logic, logs_nodes: bool) -> Tree:
    deepest = len(logic.lighter) + 1
    node = new_node(program)
    lines = min(deepest, max(2, SAVED_NUMBERS // len(node.basis.memory)))
    return Tree(
        literal=np.zeros(deepest, np.int64),
        is_second_child=np.zeros(deepest, bool),
        trail_length=np.zeros(deepest, np.int64),
        bound=np.zeros(deepest),
        value=np.zeros(deepest),
        predicted=np.zeros((deepest, 2)),
        waiting=np.zeros(deepest, np.int64),
        saved_basis=np.empty((lines, len(node.basis.memory))),
        saved_depth=np.zeros(lines, np.int64),
        node=node,
        assignment=new_assignment(logic),
        estimates=new_estimates(logic),
        log=new_log(logs_nodes, 2 * (len(node.proof.row) + len(logic.priced_rows) + 2)),
        now=as_record(TreeScalars()),
    )


@inner
def _log_leaf(program: Program, logic: Logic, tree: Tree) -> None:
    """Pairs of a row and its multiplier. The rows of logic follow the program's, and the quadratic row is the last."""
    proof = tree.node.proof
    priced = logic.priced_rows if proof.now.objective_weight else logic.priced_rows[:0]
    log_number(tree.log, float(LEAF if proof.now.objective_weight else RAY))
    log_number(tree.log, float(proof.now.count + len(priced) + 1))
    for at in range(proof.now.count):
        log_number(tree.log, float(proof.row[at]))
        log_number(tree.log, proof.multiplier[at])
    for row in priced:
        log_number(tree.log, float(len(program.group) + row))
        log_number(tree.log, tree.assignment.multiplier[row])
    log_number(tree.log, float(len(program.group) + len(logic.capacity)))
    log_number(tree.log, proof.now.ball_multiplier)


@inner
def _save_basis(tree: Tree) -> None:
    """A second child takes over its parent's line. If it has made no step, that holds its basis already."""
    depth = tree.now.depth
    basis = tree.node.basis
    is_second = depth > 0 and tree.is_second_child[depth - 1]
    tree.waiting[depth] = tree.waiting[depth - 1] + (not is_second) if depth else 0
    line = tree.waiting[depth] % len(tree.saved_depth)
    has_stepped = basis.passing.steps > 0 or basis.saved.ball_multiplier > 0 or tree.node.now.failed_attempts > 0
    if has_stepped or not is_second or tree.saved_depth[line] != depth - 1:
        copy(tree.saved_basis[line], basis.memory)
        basis.passing.work += len(basis.memory) // 2
    tree.saved_depth[line] = -1 if tree.node.now.needs_restart else depth


@inner
def _descend(logic: Logic, tree: Tree, literal: int, bound: float) -> None:
    """Save the node, and go to its first child or to a guess."""
    depth = tree.now.depth
    _save_basis(tree)
    tree.literal[depth] = literal
    tree.is_second_child[depth] = False
    tree.trail_length[depth] = tree.assignment.now.length
    tree.bound[depth] = bound
    tree.now.depth = depth + 1
    tree.now.has_guessed = False
    if literal == GUESS:
        guess_all(logic, tree.assignment, tree.estimates)
    else:
        tree.value[depth] = tree.node.basis.saved.value
        for child in (literal, literal ^ 1):
            tree.predicted[depth, child % 2] = tree.estimates.predicted[child]
        log_number(tree.log, float(literal))
        fix(logic, tree.assignment, literal)
    begin_node(tree.node)


@inner
def _backtrack(logic: Logic, tree: Tree) -> bool:
    """Go to the next second child, or back from a guess to its parent. False if there is neither."""
    while tree.now.depth > 0 and tree.is_second_child[tree.now.depth - 1]:
        tree.now.depth -= 1
    if tree.now.depth == 0:
        return False
    depth = tree.now.depth - 1
    line = tree.waiting[depth] % len(tree.saved_depth)
    basis = tree.node.basis
    undo(logic, tree.assignment, tree.trail_length[depth])
    tree.node.now.needs_restart = tree.saved_depth[line] != depth
    if not tree.node.now.needs_restart:
        copy(basis.memory, tree.saved_basis[line])
        basis.passing.changes = 0
        basis.passing.has_moved = False
    tree.now.has_guessed = tree.literal[depth] == GUESS
    if tree.now.has_guessed:
        tree.now.depth = depth
    else:
        tree.is_second_child[depth] = True
        tree.literal[depth] ^= 1
        fix(logic, tree.assignment, tree.literal[depth])
    begin_node(tree.node)
    return True


@inner
def _learn_from(tree: Tree, cutoff: float, is_closed: bool) -> None:
    """Compare the rise from the parent to this node with its estimate."""
    parent = tree.now.depth - 1
    literal = tree.literal[parent]
    value = cutoff if is_closed else tree.node.basis.saved.value
    learn(tree.estimates, literal, tree.predicted[parent, literal % 2], value - tree.value[parent], is_closed)


@inner
def _branch(program: Program, logic: Logic, tree: Tree, bound: float, cutoff: float) -> None:
    now = tree.now
    literal = as_index(NO_LITERAL)
    may_guess = False
    if not tree.node.now.needs_restart:  # or else its program has failed, and there is nothing to estimate from
        estimate_rises(program, tree.node.basis, logic, tree.assignment, tree.estimates)
        may_guess = not now.has_guessed
        if now.first_guesses and cutoff == math.inf:
            may_guess = True
            now.first_guesses -= 1
            if not now.first_guesses:
                shun_violated_rows(tree.estimates)
        else:
            literal = choose_literal(logic, tree.assignment, tree.estimates, cutoff - bound)
    if literal == NO_LITERAL:
        literal = GUESS if may_guess else most_urgent(logic, tree.assignment, tree.estimates)
    _descend(logic, tree, literal, bound)


@compiled
def explore(program: Program, logic: Logic, tree: Tree, fixed: np.ndarray, cutoff: float, until_work: int) -> int:
    """Search the subtree in which the literals `fixed` are true. After FOUND, `tree.node.point` is a solution."""
    now = tree.now
    node = tree.node
    assignment = tree.assignment
    if now.stage == ENTERING:
        fix_only(logic, assignment, fixed)
        begin_node(node)
    while True:
        if now.stage == DONE_WITH_NODE and not _backtrack(logic, tree):
            return EXHAUSTED
        now.stage = AT_NODE
        is_guess = now.depth > 0 and tree.literal[now.depth - 1] == GUESS
        is_at_limit = now.nodes >= now.most_nodes and not is_guess
        if node.basis.passing.work >= until_work or is_at_limit or is_full(tree.log):
            return PAUSED
        node.basis.passing.work += NODE_WORK + len(logic.price) + len(logic.literals_of_logic.value)
        is_counted = not (is_guess or now.has_guessed)
        if assignment.now.has_conflict:
            if not is_guess:
                log_number(tree.log, float(LOGIC_LEAF))
            now.nodes += is_counted
            now.stage = DONE_WITH_NODE
            continue

        price = least_price(logic, assignment)
        is_last = assignment.now.length == len(logic.lighter)
        outcome = solve_node(program, node, assignment.level, cutoff - price, is_last, until_work)
        if outcome == UNFINISHED:
            return PAUSED
        now.nodes += is_counted
        if is_counted and now.depth:
            _learn_from(tree, cutoff - price, outcome == CLOSED)
        now.failures += outcome == FAILED
        now.is_unbounded = outcome == UNBOUNDED
        bound = max(price + node.now.bound, tree.bound[now.depth - 1] if now.depth else now.root_bound)
        is_solution = is_last and outcome != CLOSED and outcome != FAILED
        if is_guess:
            now.stage = DONE_WITH_NODE
            if is_solution:
                return FOUND
        elif is_solution and not now.has_guessed:
            now.has_guessed = True
            return FOUND
        elif outcome == CLOSED or is_last or (outcome == FAILED and now.failures > MOST_FAILURES):
            if len(tree.log.numbers):
                _log_leaf(program, logic, tree)
            now.leaf_bound = min(now.leaf_bound, bound)
            now.stage = DONE_WITH_NODE
        else:
            _branch(program, logic, tree, bound, cutoff)
