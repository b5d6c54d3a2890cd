"""Good solutions of SMKM and the S3VM without a proof."""

from collections.abc import Iterator

import numpy as np

from ...clock import Clock
from ...core.problem import Point
from ...limits import TINY
from .problem import SemiSupervised
from .refit import Refitter

STARTS = 48
POLISHED = 3  # of their labellings, from which the alternation starts

# The descents. Lengths are in units of a typical w.
STEPS = 80
TYPICAL_SCORE = 3.0  # f at a typical point, where no ball sets the size of w
LONGEST_START = 1.5  # the starts' lengths are spread from 0 to about this
STEP_LENGTH = 0.12  # at first
LAST_STEP = 0.02  # it falls evenly, to this share
MOMENTUM = 0.6
RAMP = 0.6  # the unlabelled term is at full weight after at most this share of the steps
SCORE_EVERY = 4  # steps
ON_SPHERE = 0.999  # a squared norm above this counts as on the unit ball's surface

# The alternation.
SMALL_GAIN = 1e-4  # relative
MANY_POINTS = 500  # with more unlabelled points, a small gain ends it

MOST_FOR_FEATURES = 2000  # rows, beyond which a kernel is not decomposed,
LANDMARKS = 64  # and the classifier rests on so many of them


def has_time_for_features(problem: SemiSupervised, clock: Clock) -> bool:
    return problem.linear or clock.allows_decomposing(len(problem.data))


def _squared_lengths(columns: np.ndarray) -> np.ndarray:
    return (columns**2).sum(axis=0)


class _Objective:
    """The problem as a function of many classifiers at once. Each is a column θ: its w, and then its bias.

    The features are centred, and the bias is in such units that one step size suits it and w.
    """

    def __init__(self, problem: SemiSupervised) -> None:
        self.problem = problem
        self.centre = problem.features.mean(axis=0)
        x = problem.features - self.centre
        spread = float(np.sqrt((x**2).sum(axis=1).mean())) or 1.0
        self.bias_unit = spread / 2
        self.typical_length = 1.0 if problem.in_ball else TYPICAL_SCORE / spread
        rows = np.column_stack([x, np.full(len(x), self.bias_unit)])
        self.labelled_rows = problem.y[:, None] * rows[problem.labelled]
        self.labelled_costs = problem.costs[problem.labelled, None]
        self.unlabelled_rows = rows[problem.unlabelled]
        self.mean_row = problem.mean_shares @ rows

    def make_feasible(self, theta: np.ndarray) -> None:
        w = theta[:-1]
        if self.problem.in_ball:
            w /= np.maximum(1, np.sqrt(_squared_lengths(w)))
        if self.problem.holds_mean:
            theta[-1] = (self.problem.mean_label - self.mean_row[:-1] @ w) / self.mean_row[-1]

    def subgradient(self, theta: np.ndarray, labelled_margins: np.ndarray, unlabelled_slopes: np.ndarray) -> np.ndarray:
        """Along the constraints. `unlabelled_slopes` says how fast the objective falls as each point's f rises."""
        problem = self.problem
        w = theta[:-1]
        labelled_slopes = self.labelled_costs * (labelled_margins < 1)
        gradient = -self.labelled_rows.T @ labelled_slopes - self.unlabelled_rows.T @ unlabelled_slopes
        if problem.holds_mean:  # the bias follows w
            gradient -= np.outer(self.mean_row / self.mean_row[-1], gradient[-1])
        if problem.in_ball:  # on the sphere, drop the part that would lead out of it
            outward = np.minimum(0, (gradient[:-1] * w).sum(axis=0)) * (_squared_lengths(w) > ON_SPHERE)
            gradient[:-1] -= outward * w
        else:
            gradient[:-1] += 2 * w if problem.norm == 2 else np.sign(w)
        return gradient

    def point(self, theta: np.ndarray) -> Point:
        w = theta[:-1]
        return self.problem.point_at(self.problem.weights_from(w), theta[-1] * self.bias_unit - w @ self.centre)


def descend(
    problem: SemiSupervised, clock: Clock, rng: np.random.Generator, starts: int, steps: int
) -> Iterator[Point]:
    """Subgradient descent with momentum from many starts at once. Returns the best point of each, the best first.

    The unlabelled term is switched on gradually, at a pace that differs between the starts.
    """
    objective = _Objective(problem)
    size = len(objective.mean_row)
    theta = rng.normal(size=(size, starts)) * objective.typical_length / np.sqrt(size)
    theta *= np.linspace(0, LONGEST_START, starts)
    ramp_steps = rng.uniform(1, RAMP * steps, starts)
    velocity = np.zeros_like(theta)
    best = theta.copy()
    best_values = np.full(starts, np.inf)
    for step in range(steps):
        objective.make_feasible(theta)
        labelled_margins = objective.labelled_rows @ theta
        f = objective.unlabelled_rows @ theta
        labels = problem.best_labels(f)
        margins = labels * f
        if step % SCORE_EVERY == 0 or step == steps - 1:
            values = problem.value(theta[:-1], labelled_margins, margins)
            best = np.where(values < best_values, theta, best)
            best_values = np.minimum(values, best_values)
        if clock.expired:
            break

        unlabelled_slopes = np.minimum(1, step / ramp_steps) * labels * problem.unlabelled_pull(margins)
        gradient = objective.subgradient(theta, labelled_margins, unlabelled_slopes)
        velocity = MOMENTUM * velocity + gradient / (np.sqrt(_squared_lengths(gradient)) + TINY)
        length = STEP_LENGTH * objective.typical_length * (1 + LAST_STEP - step / steps)
        theta = theta - velocity * length
    return map(objective.point, best.T[np.argsort(best_values, kind="stable")])


def alternate(problem: SemiSupervised, point: Point, refit: Refitter, clock: Clock, seen: set[bytes]) -> Point:
    """Fit the labels, relabel by the fit, and repeat until a labelling in `seen` comes up. Returns the best met."""
    best = point
    while point.labels is not None and point.labels.tobytes() not in seen and not clock.expired:
        seen.add(point.labels.tobytes())
        point = problem.relabelled(refit(point.labels, clock.remaining))
        gain = problem.objective(best) - problem.objective(point)
        if gain > 0:
            best = point
        if gain < SMALL_GAIN * abs(problem.objective(best)) and len(problem.unlabelled) > MANY_POINTS:
            break
    return best


def good_point(
    problem: SemiSupervised, clock: Clock, seed: int = 0, starts: int = STARTS, polished: int = POLISHED
) -> Point:
    """Many cheap descents, and exact alternation from the best few labellings."""
    if not problem.linear and (len(problem.data) > MOST_FOR_FEATURES or not has_time_for_features(problem, clock)):
        features, lift = problem.computed.landmarks(LANDMARKS)
        found = good_point(problem.on_features(features), clock, seed, starts, polished)
        return problem.point_at(lift @ found.weights, found.bias, found.labels)
    best = problem.trivial_point()
    refit = Refitter(problem)
    seen: set[bytes] = set()
    for point in descend(problem, clock, np.random.default_rng(seed), starts, STEPS):
        if point.labels is not None and point.labels.tobytes() not in seen:
            best = min(best, alternate(problem, point, refit, clock, seen), key=problem.objective)
            polished -= 1
            if not polished or clock.expired:
                break
    return best
