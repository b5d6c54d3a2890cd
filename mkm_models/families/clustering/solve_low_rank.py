"""The method `low-rank`: the relaxation for a bound, and its rounding for a clustering."""

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np

from ...clock import Clock
from ...core.attempt import Attempt
from ...core.problem import Point
from ...core.run import Run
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
HOPELESS = 20  # the default stops once the bound is this many times as far from the incumbent as from that value
ROUGHLY = 0.01  # before triangles are added, the relaxation is solved this well,
ROUNDS_WITHOUT_TRIANGLES = 12  # or else for so many rounds
MOST_ROUNDS = 2000
POINTS_A_ROUND = 600  # for each so many, one more round goes by between two bounds, which cost N³
HYPERPLANES = 2  # random roundings at each bound, until triangles are added
FLIP_ROUNDS = 5  # after each rounding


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
        seen.add(labels.tobytes())
        if problem.symmetric:
            seen.add((-labels).tobytes())
        fit = fitter(labels)
        point = problem.presented(Point(fit.a, 0.0, labels))
        if not problem.infeasibility(point):
            attempt.offer(point)
        scores = fit.f - problem.gram.diagonal() * fit.a


def _roundings(v: np.ndarray, random_count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Scores from the rows of V: along their principal axis, and along some random directions."""
    principal_axis = np.linalg.eigh(v.T @ v).eigenvectors[:, -1]
    random_axes = rng.normal(size=(random_count, v.shape[1]))
    return [v @ axis for axis in (principal_axis, *random_axes)]


def _is_spent(relaxation_value: float, bound: float, objective: float, run: Run) -> bool:
    """Whether to stop, once the iterate is feasible for the whole relaxation, so that its value is about the limit."""
    remaining = abs(relaxation_value - bound)
    if math.isfinite(run.work) and objective - bound > HOPELESS * remaining:
        return True
    needed = objective - run.settings.target * max(1, objective)
    could_still_prove = bound + 2 * remaining >= needed
    return remaining <= ACCURACY * bound and not could_still_prove


def low_rank(problem: MMC, run: Run) -> Attempt:
    """Go on until there is a proof, the relaxation is solved, the time is up, or the run's work is done."""
    task = Pairs(problem).task
    if not ready(run, load):
        return quick_attempt(problem, run, COMPILING)
    from ...methods.labels.search import Fitter
    from ...methods.low_rank.search import LowRank

    run.say("solving the relaxation")
    clock = run.clock
    attempt = Attempt.by_method(problem, "low-rank", None, lazy_model=True)
    rng = np.random.default_rng(run.seed)
    fitter = Fitter(ClusterLabels(problem).task, clock)
    seen: set[bytes] = set()
    start = top_vectors(problem.gram, 1)[0] if run.start is None else np.asarray(run.start.labels, dtype=float)
    _round_off(problem, attempt, fitter, start, seen)

    relaxed = LowRank(task, ("L1" not in problem.without, "L2" not in problem.without), np.sign(start), rng)
    rounds_a_bound = 1 + problem.size // POINTS_A_ROUND
    best_bound = -math.inf
    with_triangles = False
    for rounds in itertools.count(1):
        if not clock.allows_decomposing(problem.size // 2):
            break
        relaxed.advance(clock, with_triangles and clock.allows_decomposing(problem.size))
        is_late = clock.expired or not clock.allows_decomposing(problem.size)
        is_last = rounds == MOST_ROUNDS or relaxed.work >= run.work or is_late
        if rounds % rounds_a_bound and not is_last:
            continue

        for scores in _roundings(relaxed.v, 0 if with_triangles else HYPERPLANES, rng):
            _round_off(problem, attempt, fitter, scores, seen)
        proof = relaxed.proof()
        bound = task.bound(**proof)
        if bound > best_bound:
            best_bound = bound
            attempt.prove(bound)
            if run.terms.certificate is not None:
                run.terms.certificate.hold("pairs", [proof])
        objective = math.inf if attempt.point is None else problem.objective(attempt.point)
        run.report(objective, best_bound, rounds, "low-rank")

        is_feasible = (with_triangles or not any(relaxed.kinds)) and relaxed.violation < FEASIBLE
        if is_last or attempt.closes(run) or (is_feasible and _is_spent(relaxed.value, best_bound, objective, run)):
            break
        if abs(relaxed.value - best_bound) < ROUGHLY * best_bound or rounds >= ROUNDS_WITHOUT_TRIANGLES:
            with_triangles = True
    attempt.raise_bound(0.0)
    attempt.record |= {"rounds": rounds, "work": relaxed.work, "relaxation": relaxed.value}
    attempt.certified = attempt.closes(run)
    if not attempt.certified and not run.clock.allows_decomposing(problem.size):
        run.clock.give_up()
    return attempt
