"""The method `search` for SMKM."""

import math
from functools import partial

import numpy as np

from ...core.registry import family_of
from ...core.run import Attempt, Run
from ...errors import UnsupportedError
from ...spelling import option
from .. import searching
from .heuristic import good_point, has_time_for_features
from .smkm import SMKM

SLICE = 1e8  # work between two looks at the clock: a few hundredths of a second
BEFORE_HEURISTIC = 3e8  # the tree finds the optimum of an easy problem sooner than the heuristic would
BY_DEFAULT = 8e8  # of work, about a quarter of a second, after which `strong` is the better bet
SHARE_BY_DEFAULT = 0.25  # and at most this share of a time limit
MOST_ROWS_BY_DEFAULT, MOST_FEATURES_BY_DEFAULT = 5000, 60


def load() -> None:
    """Import Numba and the compiled search. The first time after installation that compiles it, in some seconds."""
    from ...algorithms.worst_tree import WorstSearch

    WorstSearch(np.eye(3), np.array([1, -1, 0]), 0.5, 1, 2.0, 2.0, 0.1).advance(1)


def refusal(problem: SMKM) -> str | None:
    if problem.balanced:
        return f"the search for smkm takes no {option('balance')}; use the formulation `strong`"
    return None if problem.bounded else "the search has no M to keep it finite, and the problem is unbounded"


def promising(problem: SMKM, run: Run) -> bool:
    """Whether the default should try the search. A node costs the square of the number of features."""
    if len(problem.data) > MOST_ROWS_BY_DEFAULT or not has_time_for_features(problem, run.clock):
        return False
    return problem.features.shape[1] <= MOST_FEATURES_BY_DEFAULT and refusal(problem) is None


def search(problem: SMKM, run: Run, work: float = math.inf) -> Attempt:
    """Search until there is a proof, the time is up, or so much `work` is done."""
    if cause := refusal(problem):
        raise UnsupportedError(cause)
    family = family_of(problem)
    if not has_time_for_features(problem, run.clock):
        return family.without_model(problem, run)
    if not searching.ready(run, load):
        return searching.without_compiled_code(problem, run)
    from ...algorithms.worst_tree import WorstSearch

    run.say("searching the labellings")
    attempt = Attempt.by_method(problem, "search", trivial := problem.trivial_point())
    centre = problem.features[problem.unlabelled].mean(axis=0)
    reach, value = problem.bounds(centre=centre).bias[1], problem.objective(trivial)
    tree = WorstSearch(
        problem.features - centre, problem.data.y, problem.c, problem.k, reach, value, run.settings.target / 2
    )
    attempt.offer(run.start and problem.point_at(run.start.weights, run.start.bias))
    wants_start = run.uses("start") and math.isinf(work)
    while not tree.finished and tree.work < work and not run.clock.expired:
        if wants_start and tree.work > BEFORE_HEURISTIC:
            attempt.offer(good_point(problem, run.clock, run.seed))
            wants_start = False
        tree.lower_objective(problem.objective(attempt.point or trivial))
        tree.advance(SLICE)
        if (best := tree.best) is not None:
            attempt.offer(problem.point_at(problem.weights_from(best[0]), best[1] - best[0] @ centre))
        run.report(problem.objective(attempt.point or trivial), tree.bound, tree.nodes, method="search")
    attempt.offer(family.polish(problem, attempt.point or trivial, run))
    attempt.prove(tree.bound, on_features=True)
    attempt.nodes, attempt.cut_short = tree.nodes, not tree.finished
    attempt.record["work"] = tree.work
    attempt.make_model = partial(family.model_at, problem, attempt.point)
    return attempt
