"""How the models of `smkm` and `s3vm` go to a solver, and the formulations that the two share."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...core.attempt import Attempt
from ...core.family import Models, SolverOptions
from ...core.formulation import Formulation
from ...core.problem import Point
from ...core.registry import family_of
from ...core.run import Run
from ...core.solving.by_model import Staged
from ...errors import InputError
from ...spelling import option
from ..common.kernels import require_dense_model
from . import solve_strong
from .constants import TAKE_M
from .formulations import gdp, indicator, parts, sos1, strong
from .formulations.loss import Loss
from .heuristic import good_point
from .problem import SemiSupervised
from .refit import Refitter

C_GRID = [2.0**power for power in range(-5, 6)]  # Dong et al.'s
HEURISTIC_STARTS = 96
REFIT_SECONDS = 0.2  # that the last convex solve may take, even after the deadline
TIE = 1e-7  # the refitted point is preferred unless it is worse by more than this


def about_models(problem: SemiSupervised, run: Run) -> bool:
    """Whether the request has something that only a model can honour."""
    return problem.big_m is not None or bool(run.techniques.keys() - {"start"})


def heuristic(problem: SemiSupervised, run: Run) -> Point:
    if not problem.bounded:
        raise InputError("the heuristic has no M to keep it finite, and the problem is unbounded at this C and K")
    run.say("searching for a good labelling")
    found = good_point(problem, run.clock, run.seed, HEURISTIC_STARTS)
    return found if run.start is None else min(found, problem.relabelled(run.start), key=problem.objective)


def polish(problem: SemiSupervised, point: Point, run: Run) -> Point:
    """Fix the labels of the classifier and solve again, so that no solver's tolerance leaks into the answer."""
    shrink = max(1.0, math.sqrt(problem.squared_norm(point.weights))) if problem.in_ball else 1.0
    point = problem.point_at(point.weights / shrink, point.bias, point.labels)
    if not problem.bounded or run.clock.interrupted:
        return point
    fitted = problem.relabelled(Refitter(problem)(np.asarray(point.labels), max(run.clock.remaining, REFIT_SECONDS)))
    return fitted if problem.objective(fitted) <= problem.objective(point) + TIE else point


class SemiSupervisedModels(Models):
    def choose(self, problem: SemiSupervised, run: Run) -> str:
        if problem.big_m == "per-row":
            return "compact"
        return "paper" if problem.big_m or run.relax else "strong"

    def refuse(self, problem: SemiSupervised, formulation: Formulation) -> None:
        if problem.big_m is not None and formulation.name not in TAKE_M and formulation.rests_on_bounds is not None:
            takers = ", ".join(name for name in family_of(problem).formulations if name in TAKE_M)
            raise InputError(f"`{formulation.name}` takes no {option('big_m')}; the formulations that do are {takers}")
        require_dense_model(problem)

    def solve(self, problem: SemiSupervised, run: Run, as_usual: Callable[[SemiSupervised, Run], Attempt]) -> Attempt:
        run = replace(run, start=run.start and problem.relabelled(run.start))  # for this balance
        wide = problem.linear and problem.norm == 2 and problem.data.x.shape[1] > len(problem.data)
        if run.formulation is not None or not wide:
            return as_usual(problem, run)
        # Under the 2-norm some optimal w is a combination of the rows, so N coordinates stand for all features.
        basis = np.linalg.qr(problem.data.x.T)[0]
        start = run.start and replace(run.start, weights=run.start.weights @ basis)
        attempt = as_usual(problem.on_features(problem.data.x @ basis), replace(run, start=start))
        attempt.problem = problem
        attempt.point = attempt.point and replace(attempt.point, weights=basis @ attempt.point.weights)
        attempt.record["coordinates"] = "the model's w is in an orthonormal basis of the rows"
        return attempt

    def quick(self, problem: SemiSupervised, run: Run) -> Point:
        return heuristic(problem, run)

    def start(self, problem: SemiSupervised, run: Run) -> Point | None:
        named = run.formulation
        by_default = named is not None and named.rests_on_bounds is None and named.encode is not None  # the user's own
        if not (problem.bounded and run.uses("start", by_default)):
            return None
        run.say("searching for a good labelling")
        return good_point(problem, run.clock.share(solve_strong.HEURISTIC_SHARE), run.seed)

    def tuning(self, problem: SemiSupervised, started: bool) -> SolverOptions:
        """SCIP's NLP heuristics cost these models far more than they find, and stall on Eq. 22's many rows."""
        return {"scip": {"nlp/disable": True}}

    def polish(self, problem: SemiSupervised, point: Point, run: Run) -> Point:
        return polish(problem, point, run)


def shared_formulations(loss: Loss) -> list[Formulation]:
    """The ways to write a point's choice of class, each with the problem's own `loss`."""

    def with_loss(name: str, build: Callable, encode: Callable, latex: Callable, **more: Any) -> Formulation:
        return Staged(name, partial(build, loss), parts.decode, partial(encode, loss), partial(latex, loss), **more)

    return [
        with_loss(
            "strong",
            strong.strong,
            strong.encode,
            strong.latex,
            prepare=solve_strong.prepare,
            solve=solve_strong.solve,
            techniques=frozenset({"start", "tighten", *solve_strong.TECHNIQUES}),
        ),
        with_loss("gdp-bigm", gdp.big_m, gdp.encode, gdp.big_m_latex),
        with_loss("gdp-hull", gdp.hull, gdp.encode, gdp.hull_latex),
        with_loss("sos1", sos1.sos1, sos1.encode, sos1.latex, rests_on_bounds=False),
        with_loss("indicator", indicator.indicator, indicator.encode, indicator.latex),
    ]
