"""How `nmkm` and `lmkm` are built, solved, checked, tuned and drawn."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ...blocks.largest import count_subsets
from ...core.attempt import Attempt, SolverAttempt
from ...core.constants import Constants
from ...core.family import PATIENCE, SOLVER_PATIENCE, Extras, Family, Grid, SolverOptions, Step
from ...core.finding import Check
from ...core.formulation import DualUnits, Formulation, Mirrored
from ...core.problem import Point
from ...core.run import Run
from ...core.solution import Solution
from ...data import Dataset
from ...errors import UnsupportedError
from ...limits import TINY, require_coefficients
from ...methods.losses import kth_largest, shares_of_largest
from ...spelling import option
from ...standard import Feature
from ..common.convex import Certified, Convex
from ..common.kernels import width_grid
from . import skip_sets, skipping
from .dual_method import solve_dual
from .formulations import dual, enumerated, paper
from .formulations.variables import decode, decode_mirrored, encode, encode_mirrored
from .nonlinear import NMKM
from .problem import LMKM, MaximumKMin
from .reductions import KMinDual

K = TypeVar("K", bound=MaximumKMin)
GRID_SIZE = 21  # values of K, as in Dong et al.
BOXES_UP_TO = 4  # features; with more, the default for `skip` is the mixed-integer model
BRIEF_BOXES = 1e8  # the work that boxes get first, where all ways to skip can also be tried
BRIEF_SHARE = 0.2  # and their share of a time limit
CLEAR = 1e-2  # a score below this share of the largest has no reliable sign
HIGHS_OBJECTIVE = 100  # the size to which a small dual objective is scaled, or HiGHS's QP solver cycles
HIGHS_DOUBLINGS = 40  # the most that it may be scaled by


class _Models(Convex[K]):
    reduction = KMinDual

    def certify(self, problem: MaximumKMin, found: Certified, run: Run, guess: Point | None) -> None:
        solve_dual(problem, found, run.clock, guess)

    def choose(self, problem: MaximumKMin, run: Run) -> str:
        takes_the_ball = run.solver is None or Feature.QUADRATIC_ROWS in run.solver.takes
        return "paper" if takes_the_ball else "dual"

    def tuning(self, problem: MaximumKMin, started: bool) -> SolverOptions:
        typical = max(float(np.vdot(problem.gains, problem.gains)) / len(problem.gains), TINY)
        doublings = np.clip(math.log2(HIGHS_OBJECTIVE / typical), 0, HIGHS_DOUBLINGS)
        return {"highs": {"user_objective_scale": int(doublings)}}

    def polish(self, problem: K, point: Point, run: Run) -> Point:
        return problem.point_along(point.weights)


class _LinearModels(_Models[LMKM]):
    """With `skip` the problem is not convex, so it has no dual, and one model only."""

    def refuse(self, problem: MaximumKMin, formulation: Formulation) -> None:
        if problem.skipped and formulation.name in (_DUAL.name, _ENUMERATED.name):
            raise UnsupportedError(f"`{formulation.name}` takes no {option('skip')}; use `paper`")

    def choose(self, problem: MaximumKMin, run: Run) -> str:
        return "paper" if problem.skipped else super().choose(problem, run)

    def start(self, problem: LMKM, run: Run) -> Point | None:
        return skipping.good_point(problem, run) if problem.skip and run.uses("start") else None

    def quick(self, problem: LMKM, run: Run) -> Point | None:
        return skipping.good_point(problem, run) if problem.skip else run.start

    def polish(self, problem: LMKM, point: Point, run: Run) -> Point:
        if not problem.skip:
            return super().polish(problem, point, run)
        return skipping.refit(problem, problem.point_near(point.weights, point.bias), run)

    def confirm(self, problem: LMKM, attempt: SolverAttempt, run: Run) -> None:
        if not problem.skipped:
            super().confirm(problem, attempt, run)


class _RankedConstants(Constants[LMKM, None]):
    """The model of `skip` derives one number, by which it lowers a loss that is left out."""

    big_ms = frozenset({"worst.big"})


def _checks(problem: MaximumKMin, solution: Solution, reference: Solution) -> Iterator[Check]:
    if not solution.record.get("mirrored") or solution.classifier is None or reference.classifier is None:
        return
    name = f"{solution.formulation} mirrors the predictions"
    printed = solution.classifier(problem.data.x)
    right = reference.classifier(problem.data.x)
    clear = np.abs(right) > CLEAR * np.abs(right).max()
    if clear.any():
        share = float((printed[clear] * right[clear] < 0).mean())
        yield Check(name, share == 1, share, 1.0, "share of opposite labels")
    else:
        yield Check(name, None, detail="the optimum is zero, which has no mirror image")


def _grid_of_k(data: Dataset, fixed: Mapping[str, object]) -> Grid:
    return {"k": sorted({round(k) for k in np.linspace(2, np.count_nonzero(data.y), GRID_SIZE)})}


def _grid_with_widths(data: Dataset, fixed: Mapping[str, object]) -> Grid:
    return {**width_grid(data, fixed.get("kernel", "rbf")), **_grid_of_k(data, fixed)}


def _in_fold(parameters: dict[str, Any], share: float) -> dict[str, object]:
    """K stays the same share of the rows."""
    return {**parameters, "k": max(1, int(parameters["k"] * share + 0.5))}


def _margin(problem: MaximumKMin, point: Point) -> float:
    """That of the K-th worst point."""
    return -kth_largest(problem.losses(point), problem.k, problem.weights_at())


def _marks(problem: MaximumKMin, point: Point) -> tuple[np.ndarray, str]:
    if (skipped := problem.outliers(point)) is not None:
        return skipped, "skipped"
    return np.flatnonzero(shares_of_largest(problem.losses(point), problem.k, problem.weights_at())), "K worst"


def _dense(problem: MaximumKMin) -> None:
    """Refuse a model that is too large before its similarities are computed."""
    if isinstance(problem, NMKM) and problem.kernel in ("rbf", "poly", "linear"):
        require_coefficients(len(problem.data) ** 2)


def _few_subsets(problem: MaximumKMin) -> None:
    if not problem.is_weighted:
        count_subsets(len(problem.data), problem.k)
    _dense(problem)


def _suits_boxes(problem: LMKM, run: Run, so_far: Attempt | None) -> bool:
    """The model of `skip` takes no weights."""
    return bool(problem.skip) and (problem.is_weighted or problem.data.x.shape[1] <= BOXES_UP_TO)


def _is_enumerable(problem: LMKM, run: Run, so_far: Attempt | None) -> bool:
    return _suits_boxes(problem, run, so_far) and skip_sets.has_few_ways(problem)


def _needs_model(problem: LMKM, run: Run, so_far: Attempt | None) -> bool:
    return so_far is None or not problem.skip


_convex = partial[Formulation](Formulation, rests_on_bounds=False, check_size=_dense)
_PAPER = _convex("paper", paper.paper, decode, encode, paper.latex, "Eq. 20 of Dong et al.")
_LINEAR = _convex("paper", paper.linear, decode, encode, paper.latex, "Eq. 20 of Dong et al., for a linear f")
_LITERAL = Mirrored[MaximumKMin](
    "literal",
    paper.literal,
    decode_mirrored,
    encode_mirrored,
    partial(paper.latex, sign="+"),
    "Eq. 20 of Dong et al., as printed",
    rests_on_bounds=False,
    check_size=_dense,
    warning="this is Eq. 20 as printed, with the wrong sign: it predicts the opposite of `paper`. It is for study.",
)
_DUAL = _convex(
    "dual",
    dual.dual,
    dual.decode,
    latex=dual.latex,
    equation="the dual of Eq. 20 of Dong et al.",
    dual=DualUnits(dual.to_problem, dual.to_model),
)
_ENUMERATED = _convex(
    "enumerated",
    enumerated.enumerated,
    decode,
    encode,
    enumerated.latex,
    "Eq. 19 of Dong et al.",
    check_size=_few_subsets,
)
_extras = partial[Extras](Extras, in_fold=_in_fold, marks=_marks, margin=_margin, checks=_checks)

NONLINEAR_K_MIN = _Models[MaximumKMin]().family(
    NMKM, [_PAPER, _LITERAL, _DUAL, _ENUMERATED], _extras(_grid_with_widths)
)
_linear_models = _LinearModels()
LINEAR_K_MIN: Family = Family(
    LMKM,
    [replace(_LINEAR, instead=skipping.ranked_form), _DUAL, _ENUMERATED],
    [skipping.BOXES, _linear_models.dual_method()],
    default=[
        Step("dual"),
        Step("boxes", _is_enumerable, BRIEF_BOXES, BRIEF_SHARE),
        Step(skip_sets.ENUMERATION, _is_enumerable),
        Step("boxes", _suits_boxes, patience=PATIENCE),
        Step("model", _needs_model, warm=False, patience=SOLVER_PATIENCE),
    ],
    constants=_RankedConstants(),
    models=_linear_models,
    extras=_extras(_grid_of_k),
)
