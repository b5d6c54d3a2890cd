"""`lmkm` without its largest losses: a heuristic, the method `boxes`, and the mixed-integer model."""

import numpy as np
import pyomo.environ as pyo

from ...blocks import affine_rows, assign_ranked, ranked_range, squared_norm
from ...blocks.variables import assign
from ...core.attempt import Attempt
from ...core.formulation import Formulation, Model
from ...core.problem import Point
from ...core.run import Run
from ...core.solving.by_tree import tree_method
from ...errors import UnsupportedError
from ...methods.losses import shares_of_largest
from ...spelling import option
from ..common.boxes import search_boxes
from .formulations.variables import decode, latex_of_classifier
from .problem import LMKM, MaximumKMin
from .reductions import KMinBoxes
from .skip_sets import solve_reweighted

REFITS = 10


def _fitted(problem: LMKM, weights: np.ndarray, k: int, run: Run) -> Point:
    found = solve_reweighted(problem, weights, k, run.clock)
    return found.point or Point(np.zeros(problem.data.x.shape[1]))


def refit(problem: LMKM, point: Point, run: Run) -> Point:
    """Leave out the point's largest losses, fit the other rows, and so on while that gains (Hu et al.'s local step)."""
    for _ in range(REFITS):
        left_out = shares_of_largest(problem.losses(point), problem.skip, problem.weights_at())
        found = _fitted(problem, problem.row_weights - left_out, problem.k - problem.skip, run)
        if run.clock.expired or problem.objective(found) >= problem.objective(point):
            return min(point, found, key=problem.objective)
        point = found
    return point


def good_point(problem: LMKM, run: Run) -> Point:
    """From the classifiers that count all K worst points, and as many as possible."""
    starts = [_fitted(problem, problem.row_weights, k, run) for k in (problem.k, problem.largest_k + problem.skip)]
    if run.start is not None:
        starts.append(run.start)
    return min((refit(problem, start, run) for start in starts), key=problem.objective)


def _search_boxes(reduction: KMinBoxes, attempt: Attempt, run: Run) -> Attempt:
    search_boxes(good_point, good_point, reduction, attempt, run)
    if attempt.point is not None and not run.clock.expired:
        attempt.offer(refit(reduction.problem, attempt.point, run))
    return attempt


BOXES = tree_method("boxes", KMinBoxes, _search_boxes)


def ranked(problem: LMKM) -> Model:
    """Eq. 20 for f_n = wᵀx_n + b, on the losses that are left once M of them are taken out.

    min  (K - M) s + Σ u_n
    s.t. s + u_n ≥ -t_n f_n - big_n z_n,  u_n ≥ 0,  z_n binary      every point n
         Σ z_n ≤ M,   wᵀw ≤ 1

    About the mean x̄, some optimum has |b| ≤ R = max ‖x_n - x̄‖, so no loss is more than ‖x_n - x̄‖ + 3R above another.
    """
    if problem.is_weighted:
        advice = f"use {option('method', 'boxes')}"
        raise UnsupportedError(f"the model of {option('skip')} leaves out whole rows, so it takes no weights; {advice}")
    x = problem.data.x
    t = problem.data.y.tolist()
    mean = x.mean(axis=0)
    big = np.linalg.norm(x - mean, axis=1) + 3 * problem.reach(mean)

    m = pyo.ConcreteModel("lmkm")
    m.POINTS = pyo.RangeSet(0, len(t) - 1, doc="training points")
    m.FEATURES = pyo.RangeSet(0, x.shape[1] - 1, doc="features")
    m.w = pyo.Var(m.FEATURES, doc="weight of each feature")
    m.b = pyo.Var(doc="bias")
    f = affine_rows(x, m.w, plus=m.b)
    m.norm = pyo.Constraint(expr=squared_norm(m.w) <= 1, doc="the weights lie in the unit ball")
    m.worst = ranked_range([-t[n] * f[n] for n in m.POINTS], problem.k, problem.skip, big=big)
    m.loss = pyo.Objective(expr=m.worst.total, doc="sum of the losses ranked M + 1 to K")
    return m


def _latex(problem: LMKM) -> dict[str, str]:
    rows = {
        "loss": r"(K - M) s + \sum_n u_n",
        "worst.largest.cover": r"s + u_n \ge -t_n f_n - B_n z_n",
        "worst.largest.u": r"u_n \ge 0",
        "worst.few": r"\sum_n z_n \le M",
        "worst.z": r"z_n \in \{0, 1\}",
    }
    return rows | latex_of_classifier(problem)


def _encode(m: Model, problem: LMKM, point: Point) -> None:
    assign(m.w, point.weights)
    assign(m.b, point.bias)
    assign_ranked(m.worst, problem.losses(point))


RANKED = Formulation("paper", ranked, decode, _encode, _latex, "Eq. 20 of Dong et al., on a ranked range")


def ranked_form(problem: MaximumKMin) -> Formulation | None:
    return RANKED if problem.skipped else None
