"""The methods for the squared-hinge S3VM: its heuristic, and branch and cut."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...clock import Clock
from ...core.attempt import Attempt
from ...core.problem import Point
from ...core.run import Run
from ...core.solving.by_tree import searching, tree_method
from ...methods.cuts.signed_qp import SignedQP, signs_near_total
from ...methods.numerics.spectral import graph_scores
from ..common.labels import label_search
from .problem import L2S3VM
from .reductions import Cuts, SoftenedLabels

SMOOTHINGS = 20  # steps that move a start towards a wider margin before its signs are taken
SHARPENING = 0.25  # of the targets, in each of those steps
RANDOM_STARTS = 4
LANDMARKS = 200  # points that the classifier rests on, if the kernel cannot be inverted in time


def _has_time_for_inverse(problem: L2S3VM, run: Run) -> bool:
    return run.clock.allows_decomposing(len(problem.data))


def _on_landmarks(problem: L2S3VM, clock: Clock) -> Point:
    """Alternate a ridge regression in the span of a few points with new targets, as the unlabelled ones gain weight."""
    features, lift = problem.computed.landmarks(LANDMARKS)
    known = problem.data.y != 0
    v = problem.data.y.astype(float)
    for step in range(SMOOTHINGS):
        share = min(1, 2 * step / SMOOTHINGS) ** 2  # of their cost, that the unlabelled points have reached
        weighted = features * (2 * problem.costs * np.where(known, 1, share))[:, None]
        w = np.linalg.solve(np.eye(features.shape[1]) + weighted.T @ features, v @ weighted)
        labels = signs_near_total(features @ w, problem.rules, problem.sizes, problem.total)[~known]
        v = problem.targets_near(features @ w, labels)
        if clock.expired and step > 1:
            break
    return Point(lift @ w, 0.0, labels)


def _annealed(problem: L2S3VM, scores: np.ndarray) -> np.ndarray:
    """Alternate soft targets, which grow ever sharper, with the f that fits them."""
    y = problem.data.y
    known = y != 0
    negative_share = (1 - y[known].mean()) / 2
    for step in range(SMOOTHINGS):
        threshold = 0 if problem.total is None else np.quantile(scores[~known], negative_share)
        sharpness = 1 + SHARPENING * step
        v = np.where(known, y, np.tanh(sharpness * (scores - threshold) / (scores.std() or 1.0)))
        scores = v - problem.signed_qp.q @ v * 0.5 / problem.costs
    return scores


def starts(problem: L2S3VM, run: Run) -> Iterator[np.ndarray]:
    """The supervised classifier, as it is and annealed; the labels spread along neighbours; and random variations."""
    y = problem.data.y
    known = problem.data.y != 0
    if run.start is not None:
        yield problem.targets(run.start)
    if not _has_time_for_inverse(problem, run):
        yield problem.targets(_on_landmarks(problem, run.clock))
        return
    supervised = problem.gram[:, known] @ np.linalg.solve(problem.softened()[np.ix_(known, known)], y[known])
    yield supervised
    rng = np.random.default_rng(run.seed)
    spread = supervised.std()
    noises = [0, *(problem.gram @ rng.normal(size=len(y)) for _ in range(RANDOM_STARTS))]
    for noise in noises:
        yield _annealed(problem, supervised + spread * noise / (np.std(noise) or 1.0))
    yield from graph_scores(problem.gram, y, run.clock)


def best_descent(qp: SignedQP, scores: Iterator[np.ndarray], clock: Clock) -> np.ndarray:
    found: dict[bytes, np.ndarray] = {}
    for signs in map(qp.signs_of, scores):
        if signs.tobytes() not in found and (v := qp.descend(signs, clock)) is not None:
            found[signs.tobytes()] = v
        if clock.expired and found:
            break
    return min(found.values(), key=qp.value)


def good_point(problem: L2S3VM, run: Run) -> Point:
    run.say("searching for a good labelling")
    if _has_time_for_inverse(problem, run):
        point = problem.point_at(best_descent(problem.signed_qp, starts(problem, run), run.clock))
    else:
        point = _on_landmarks(problem, run.clock)
    run.trace.note(problem.objective(point))
    return point


def _branch_and_cut(reduction: Cuts, attempt: Attempt, run: Run) -> Attempt:
    attempt.point = good_point(reduction.problem, run)
    with searching(replace(reduction, incumbent=attempt.point), attempt, run) as driver:
        driver.deepen(run.work, run.clock)
    attempt.record["root_bound"] = driver.root_bound
    return attempt


BRANCH_AND_CUT = tree_method("branch-and-cut", Cuts, _branch_and_cut)
SEARCH = label_search(SoftenedLabels, starts)
