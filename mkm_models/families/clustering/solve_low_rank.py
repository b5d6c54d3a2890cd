"""The method `low-rank`: the relaxation for a bound, and its rounding for a clustering."""

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np

from ...clock import Clock
from ...core.problem import Point
from ...core.run import Attempt, Run
from ...core.solving.by_model import quick_attempt
from ...core.solving.compiler import COMPILING, ready
from ...data import from_arrays
from ...methods.numerics.spectral import top_vectors
from .heuristic import repair
from .problem import MMC
from .reductions import ClusterLabels, Pairs

if TYPE_CHECKING:
    from ...methods.labels.search import Fitter

ACCURACY = 3e-4  # relative; the relaxation counts as solved once its bound is this near to its value
FEASIBLE = 0.02  # and no row of it is violated by more
ROUGHLY = 0.01  # it is solved this well before triangles are added
HOPELESS = 20  # the default stops once the bound is this many times as far from the incumbent as from that value
MOST_ROUNDS, ROUNDS_WITHOUT_TRIANGLES = 2000, 12
POINTS_A_ROUND = 600  # for each so many, one more round goes by between two bounds, which cost N³
HYPERPLANES, FLIP_ROUNDS = 2, 5


def load() -> None:
    """Import Numba and the compiled parts. The first time after installation that compiles them, in some seconds."""
    from ...methods.low_rank.search import LowRank

    ClusterLabels.load()
    task = Pairs(MMC(from_arrays(np.arange(4.0)[:, None]))).task
    LowRank(task, (True, True), np.ones(4), np.random.default_rng(0)).advance(Clock(), with_triangles=True)


def _round_off(problem: MMC, attempt: Attempt, fitter: "Fitter", scores: np.ndarray, seen: set[bytes]) -> None:
    """Fit the signs of the scores. Then each point takes the side that the others alone would give it, and so on."""
    for _ in range(FLIP_ROUNDS):
        labels = repair(problem, scores)
        if labels.tobytes() in seen or (seen and fitter.clock.expired):
            return
        seen |= {labels.tobytes(), (-labels).tobytes() if problem.symmetric else b""}
        point = problem.presented(Point((fit := fitter(labels)).a, 0.0, labels))
        if not problem.infeasibility(point):
            attempt.offer(point)
        scores = fit.f - problem.gram.diagonal() * fit.a


def low_rank(problem: MMC, run: Run) -> Attempt:
    """Go on until there is a proof, the relaxation is solved, the time is up, or the run's work is done."""
    task = Pairs(problem).task
    if not ready(run, load):
        return quick_attempt(problem, run, COMPILING)
    from ...methods.labels.search import Fitter
    from ...methods.low_rank.search import LowRank

    run.say("solving the relaxation")
    attempt, rng = Attempt.by_method(problem, "low-rank", None, lazy_model=True), np.random.default_rng(run.seed)
    fitter, seen = Fitter(ClusterLabels(problem).task, run.clock), set[bytes]()
    start = top_vectors(problem.gram, 1)[0] if run.start is None else 1.0 * np.asarray(run.start.labels)
    _round_off(problem, attempt, fitter, start, seen)
    relaxed = LowRank(task, ("L1" not in problem.without, "L2" not in problem.without), np.sign(start), rng)
    best, with_triangles = -math.inf, False
    for rounds in itertools.count(1):
        if not run.clock.allows_decomposing(problem.size // 2):
            break
        relaxed.advance(run.clock, with_triangles and run.clock.allows_decomposing(problem.size))
        is_late = run.clock.expired or not run.clock.allows_decomposing(problem.size)
        is_last = rounds == MOST_ROUNDS or relaxed.work >= run.work or is_late
        if rounds % (1 + problem.size // POINTS_A_ROUND) and not is_last:
            continue
        v = relaxed.v
        for direction in [
            np.linalg.eigh(v.T @ v)[1][:, -1],
            *rng.normal(size=(HYPERPLANES * (not with_triangles), len(v.T))),
        ]:
            _round_off(problem, attempt, fitter, v @ direction, seen)
        if (bound := task.bound(**(proof := relaxed.proof()))) > best:
            attempt.prove(best := bound)
            if run.terms.certificate is not None:
                run.terms.certificate.hold("pairs", [proof])
        objective = math.inf if attempt.point is None else problem.objective(attempt.point)
        run.report(objective, best, rounds, "low-rank")
        left = abs(relaxed.value - best)
        is_whole = (with_triangles or not any(relaxed.kinds)) and relaxed.violation < FEASIBLE
        is_hopeless = math.isfinite(run.work) and is_whole and objective - best > HOPELESS * left
        if is_last or attempt.closes(run) or is_hopeless or (is_whole and _is_solved(best, left, objective, run)):
            break
        with_triangles |= left < ROUGHLY * best or rounds >= ROUNDS_WITHOUT_TRIANGLES
    attempt.raise_bound(0.0)
    attempt.record |= {"rounds": rounds, "work": relaxed.work, "relaxation": relaxed.value}
    attempt.certified = attempt.closes(run)
    if not attempt.certified and not run.clock.allows_decomposing(problem.size):
        run.clock.give_up()
    return attempt


def _is_solved(bound: float, left: float, objective: float, run: Run) -> bool:
    """Unless a little more accuracy could still prove the incumbent."""
    return left <= ACCURACY * bound and bound + 2 * left < objective - run.settings.target * max(1, objective)
