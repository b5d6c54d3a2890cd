"""The default for `mmc`: the search wins at a large C, and the relaxation is nearly exact at a small one."""

from collections.abc import Iterator

import numpy as np

from ...core.attempt import Attempt
from ...core.family import PATIENCE, SOLVER_PATIENCE, Step
from ...core.run import Run
from ...core.solving.by_tree import tree_method
from ...methods.numerics.spectral import top_vectors
from ..common.labels import search_labels
from . import hard_margin
from .heuristic import starts
from .problem import MMC
from .reductions import ClusterLabels

TABU_STARTS = 12  # that the search tries
TRIVIAL = 24  # points, which the search proves at once at any C
BRIEF_WORK = 3e9  # of a first search, about a second
RELAXING_WORK = 6e10  # of `low-rank`, where it may give the proof
BOUNDING_WORK = 1.5e10  # and where it runs for a better bound alone
RELAXING_SHARE = 0.6  # of a time limit; the rest is for the next step, if this one stalls
SEARCH_SHARE = 0.8
# C times the kernel's top eigenvalue, which is about the mean margin if every λ is at its cap:
TINY_C = 1.5
SMALL_C = 4.0


def search_starts(problem: MMC, run: Run) -> Iterator[np.ndarray]:
    """With the first point in the positive cluster, where the search has it if no labels are given."""
    for labels in starts(problem, run.clock, np.random.default_rng(run.seed), TABU_STARTS):
        yield labels * labels[0] if problem.symmetric else labels


def _search(reduction: ClusterLabels, attempt: Attempt, run: Run) -> Attempt:
    search_labels(search_starts, reduction, attempt, run)
    return hard_margin.settle(reduction, attempt, run)


SEARCH = tree_method("search", ClusterLabels, _search, ranks=True)


def _about_models(problem: MMC, run: Run, so_far: Attempt | None) -> bool:
    return bool(problem.without) or problem.rounding != "best" or problem.triangles != "lazy"


def _stiffness(problem: MMC) -> float:
    top = top_vectors(problem.gram, 1)[0]
    return float(problem.caps.mean() * top @ problem.gram @ top)


def _is_open(problem: MMC, run: Run, so_far: Attempt | None) -> bool:
    """Unless the request is about the models, or a search has run to its end."""
    return so_far is None or not (so_far.exhausted or _about_models(problem, run, so_far))


def _may_go_either_way(problem: MMC, run: Run, so_far: Attempt | None) -> bool:
    return so_far is None and (problem.size <= TRIVIAL or TINY_C < _stiffness(problem) <= SMALL_C)


def _has_small_c(problem: MMC, run: Run, so_far: Attempt | None) -> bool:
    return _is_open(problem, run, so_far) and _stiffness(problem) <= SMALL_C


def _wants_a_bound(problem: MMC, run: Run, so_far: Attempt | None) -> bool:
    stalled = so_far is not None and so_far.point is not None and _is_open(problem, run, so_far)
    return stalled and _stiffness(problem) > SMALL_C


DEFAULT: list[Step[MMC]] = [
    Step("model", _about_models, patience=SOLVER_PATIENCE),
    Step("search", _may_go_either_way, BRIEF_WORK, SEARCH_SHARE),
    Step("low-rank", _has_small_c, RELAXING_WORK, RELAXING_SHARE),
    Step("search", _is_open, PATIENCE, SEARCH_SHARE),
    Step("low-rank", _wants_a_bound, BOUNDING_WORK, helper=True),
]
