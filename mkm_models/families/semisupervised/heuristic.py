"""Good solutions of SMKM and the S3VM without a proof."""

from collections.abc import Iterator

import numpy as np

from ...clock import Clock
from ...core.problem import Point
from .problem import SemiSupervised
from .refit import Refitter

STEPS = 80  # of each descent
STEP_LENGTH = 0.12  # at first, in units of a typical w; it falls to nearly 0
TYPICAL_SCORE = 3.0  # f at a typical point, where no ball sets the size of w
MOMENTUM = 0.6
RAMP = 0.6  # the unlabelled term is at full weight after at most this share of the steps
SCORE_EVERY = 4  # steps
ON_SPHERE = 0.999  # a squared norm above this counts as on the unit ball's surface
MANY_POINTS = 500  # with more unlabelled points, a gain below SMALL_GAIN ends the alternation
SMALL_GAIN = 1e-4
MOST_FOR_FEATURES, LANDMARKS = 2000, 64  # on more rows than the first, a kernel's classifier rests on so many of them


def has_time_for_features(problem: SemiSupervised, clock: Clock) -> bool:
    return problem.linear or clock.allows_decomposing(len(problem.data))


def descend(
    problem: SemiSupervised, clock: Clock, rng: np.random.Generator, starts: int, steps: int
) -> Iterator[Point]:
    """Subgradient descent with momentum from many starts at once, a column each. Returns the best points met.

    The unlabelled term is switched on gradually, at a pace that differs between the starts.
    """
    centre = problem.features.mean(axis=0)
    x = problem.features - centre
    spread = float(np.sqrt((x**2).sum(axis=1).mean())) or 1.0
    design = np.column_stack([x, np.full(len(x), spread / 2)])  # so that one step size suits w and b
    known, unknown = problem.y[:, None] * design[problem.labelled], design[problem.unlabelled]
    costs, size = problem.costs[problem.labelled, None], 1.0 if problem.in_ball else TYPICAL_SCORE / spread
    mean = problem.mean_shares @ design
    v = rng.normal(size=(design.shape[1], starts)) * size / np.sqrt(design.shape[1]) * np.linspace(0, 1.5, starts)
    ramp = rng.uniform(1, RAMP * steps, starts)
    best, lowest, velocity = v.copy(), np.full(starts, np.inf), np.zeros_like(v)
    for step in range(steps):
        if problem.in_ball:
            v[:-1] /= np.maximum(1, np.sqrt((v[:-1] ** 2).sum(axis=0)))
        if problem.holds_mean:
            v[-1] = (problem.mean_label - mean[:-1] @ v[:-1]) / mean[-1]
        labelled, f = known @ v, unknown @ v
        labels = problem.best_labels(f)
        margins = labels * f
        if step % SCORE_EVERY == 0 or step == steps - 1:
            value = problem.value(v[:-1], labelled, margins)
            best, lowest = np.where(value < lowest, v, best), np.minimum(value, lowest)
        if clock.expired:
            break
        pull = np.minimum(1, step / ramp) * labels * problem.unlabelled_pull(margins)
        slope = -known.T @ (costs * (labelled < 1)) - unknown.T @ pull
        if problem.holds_mean:
            slope -= np.outer(mean / mean[-1], slope[-1])
        if problem.in_ball:
            outward = np.minimum(0, (slope[:-1] * v[:-1]).sum(axis=0)) * ((v[:-1] ** 2).sum(axis=0) > ON_SPHERE)
            slope[:-1] -= outward * v[:-1]
        else:
            slope[:-1] += 2 * v[:-1] if problem.norm == 2 else np.sign(v[:-1])
        velocity = MOMENTUM * velocity + slope / (np.sqrt((slope**2).sum(axis=0)) + 1e-300)
        v = v - velocity * (STEP_LENGTH * size * (1.02 - step / steps))
    found = best[:, np.argsort(lowest, kind="stable")].T
    return (problem.point_at(problem.weights_from(row[:-1]), row[-1] * spread / 2 - row[:-1] @ centre) for row in found)


def alternate(problem: SemiSupervised, point: Point, refit: Refitter, clock: Clock, seen: set[bytes]) -> Point:
    """Fit the labels, relabel by the fit, and repeat until a labelling in `seen` comes up. Returns the best met."""
    best = point
    while point.labels is not None and (key := point.labels.tobytes()) not in seen and not clock.expired:
        seen.add(key)
        point = problem.relabelled(refit(point.labels, clock.remaining))
        gain = problem.objective(best) - problem.objective(point)
        best = point if gain > 0 else best
        if gain < SMALL_GAIN * abs(problem.objective(best)) and len(problem.unlabelled) > MANY_POINTS:
            break
    return best


def good_point(problem: SemiSupervised, clock: Clock, seed: int = 0, starts: int = 48, polished: int = 3) -> Point:
    """Many cheap descents, and exact alternation from the best few labellings."""
    if not problem.linear and (len(problem.data) > MOST_FOR_FEATURES or not has_time_for_features(problem, clock)):
        features, lift = problem.computed.landmarks(LANDMARKS)
        found = good_point(problem.on_features(features), clock, seed, starts, polished)
        return problem.point_at(lift @ found.weights, found.bias, found.labels)
    best, refit, seen = problem.trivial_point(), Refitter(problem), set[bytes]()
    for point in descend(problem, clock, np.random.default_rng(seed), starts, STEPS):
        if point.labels is not None and point.labels.tobytes() not in seen:
            best = min(best, alternate(problem, point, refit, clock, seen), key=problem.objective)
            polished -= 1
            if not polished or clock.expired:
                break
    return best
