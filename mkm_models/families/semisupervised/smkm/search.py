"""The method `search` for SMKM."""

import math

import numpy as np

from ....algorithms.label_rules import LabelRules
from ....errors import UnsupportedError
from ....extend import Attempt, Run, quick_attempt, without_model
from ... import searching
from ..heuristic import good_point, has_time_for_features
from ..models import about_models, polish
from .problem import SMKM

SLICE = 1e8  # work between two looks at the clock: a few hundredths of a second
BEFORE_HEURISTIC = 3e8  # the tree finds the optimum of an easy problem sooner than the heuristic would
BY_DEFAULT = 8e8  # of work, about a quarter of a second, after which `strong` is the better bet
SHARE_BY_DEFAULT = 0.25  # and at most this share of a time limit
MOST_ROWS_BY_DEFAULT, MOST_FEATURES_BY_DEFAULT = 5000, 60


def load() -> None:
    """Import Numba and the compiled search. The first time after installation that compiles it, in some seconds."""
    from ....algorithms.worst_search import WorstSearch, WorstTask

    y = np.array([1, -1, 0])
    WorstSearch(WorstTask(np.eye(3), y, np.ones(3), 0.5, 1, LabelRules.unlinked(y), 2.0), 2.0, 0.1).advance(1)


def promising(problem: SMKM, run: Run, so_far: Attempt | None) -> bool:
    """Whether the default should try the search. A node costs the square of the number of features."""
    if (
        about_models(problem, run)
        or len(problem.data) > MOST_ROWS_BY_DEFAULT
        or not has_time_for_features(problem, run.clock)
    ):
        return False
    return problem.features.shape[1] <= MOST_FEATURES_BY_DEFAULT and problem.bounded


def search(problem: SMKM, run: Run) -> Attempt:
    """Search until there is a proof, the time is up, or the run's work is done."""
    if not problem.bounded:
        raise UnsupportedError("the search has no M to keep it finite, and the problem is unbounded")
    if not has_time_for_features(problem, run.clock):
        return without_model(problem, run)
    if not searching.ready(run, load):
        return quick_attempt(problem, run, searching.COMPILING)
    from ....algorithms.worst_search import WorstSearch, WorstTask

    run.say("searching the labellings")
    attempt = Attempt.by_method(problem, "search", trivial := problem.trivial_point(), lazy_model=True)
    centre, bias = problem.mean_shares @ problem.features, problem.mean_label if problem.holds_mean else None
    reach, x = problem.bounds(centre=centre).bias[1], problem.features - centre
    task = WorstTask(x, problem.data.y, problem.row_weights, problem.c, problem.k, problem.rules, reach, bias)
    tree = WorstSearch(task, problem.objective(trivial), run.settings.target / 2)
    attempt.offer(run.start and problem.relabelled(run.start))
    wants_start = run.uses("start") and (math.isinf(run.work) or not problem.by_sign)
    while not tree.finished and tree.work < run.work and not run.clock.expired:
        if wants_start and tree.work > BEFORE_HEURISTIC * problem.by_sign:
            attempt.offer(good_point(problem, run.clock, run.seed))
            wants_start = False
        tree.lower_objective(problem.objective(attempt.point or trivial))
        tree.advance(SLICE)
        if (best := tree.best) is not None:
            w, b, labels = best
            attempt.offer(problem.point_at(problem.weights_from(w), b - w @ centre, labels))
        run.report(problem.objective(attempt.point or trivial), tree.bound, tree.nodes, method="search")
    attempt.offer(polish(problem, attempt.point or trivial, run))
    attempt.prove(tree.bound, on_features=True)
    attempt.nodes, attempt.cut_short = tree.nodes, not tree.finished
    attempt.record["work"] = tree.work
    return attempt
