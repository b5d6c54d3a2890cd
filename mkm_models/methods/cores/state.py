"""The state of the search by cores: the decisions on the path, the present node, and the best candidate."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..driver.node_log import NodeLog
from ..numerics.active_set import NO_POINT
from ..numerics.svm_state import Svm

CORE, LEAF, BRANCH, RESTART = range(4)  # the marks that open an entry of the log; the last voids the cores before it
END_OF_POINTS = -1  # in the log, after the points that a branch keeps


@dataclass
class TreeScalars:
    decided_count: int = 0
    candidate_value: float = math.inf
    candidate_bias: float = 0.0
    leaf_bound: float = math.inf  # the least bound of any leaf so far
    nodes: int = 0
    # The present node. On many points one node can take minutes, so the search can also stop inside it.
    is_inside_node: bool = False
    cutoff: float = math.inf  # when the node was begun
    budget: float = math.inf
    decided_value: float = 0.0  # of the decided points' SVM
    most_violated: int = NO_POINT  # by that SVM


class Tree(NamedTuple):
    y: np.ndarray
    costs: np.ndarray
    prices: np.ndarray  # of giving each point up
    is_step: bool
    hard_cap: float  # stands in for an infinite one; any cap gives a valid bound
    decision: np.ndarray  # KEPT, GIVEN_UP or OPEN for each point
    trail: np.ndarray  # the decided points, in order
    has_sibling: np.ndarray  # by place on the trail: the point has yet to be given up
    in_core: np.ndarray
    score: np.ndarray  # for branching: each point's share in the node's cores
    decided_svm: Svm  # a copy of the solved SVM on the decided points, from which each core is grown
    candidate_a: np.ndarray
    scalars: TreeScalars
    log: NodeLog
