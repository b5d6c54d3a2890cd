"""How `nmkm` and `lmkm` are built, solved, checked, tuned and drawn."""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ...blocks.largest import count_subsets
from ...core.finding import Check
from ...core.formulation import Formulation
from ...core.kernels import width_grid
from ...core.problem import Point
from ...core.run import Run
from ...core.solution import Solution
from ...data import Dataset
from ...limits import require_coefficients
from ...standard import Feature
from ..convex import Certified, ConvexFamily
from .dual_method import solve_dual
from .formulations import dual, enumerated, paper
from .formulations.variables import decode, encode
from .problem import LMKM, NMKM, MaximumKMin

GRID_SIZE = 21  # values of K, as in Dong et al.
CLEAR = 1e-2  # a score below this share of the largest has no reliable sign
HIGHS_OBJECTIVE = 100  # the size to which a small dual objective is scaled, or HiGHS's QP solver cycles
HIGHS_DOUBLINGS = 40  # the most that it may be scaled by


class KMinFamily(ConvexFamily):
    def certify(self, problem: MaximumKMin, found: Certified, run: Run, guess: Point | None) -> None:
        solve_dual(problem, found, run.clock, guess)

    def choose_formulation(self, problem: MaximumKMin, run: Run) -> Formulation:
        takes_the_ball = run.solver is None or Feature.QUADRATIC_ROWS in run.solver.takes
        return self.formulation("paper" if takes_the_ball else "dual")

    def tuning(self, problem: MaximumKMin, started: bool) -> dict[str, dict[str, Any]]:
        typical = max(float(np.vdot(problem.gains, problem.gains)) / len(problem.gains), 1e-300)
        doublings = np.clip(math.log2(HIGHS_OBJECTIVE / typical), 0, HIGHS_DOUBLINGS)
        return {"highs": {"user_objective_scale": int(doublings)}}

    def polish(self, problem: MaximumKMin, point: Point, run: Run) -> Point:
        return problem.point_along(point.weights)

    def checks(self, problem: MaximumKMin, solution: Solution, reference: Solution) -> Iterator[Check]:
        if not solution.record.get("mirrored") or solution.classifier is None or reference.classifier is None:
            return
        name = f"{solution.formulation} mirrors the predictions"
        printed, right = solution.classifier(problem.data.x), reference.classifier(problem.data.x)
        clear = np.abs(right) > CLEAR * np.abs(right).max()
        if clear.any():
            share = float((printed[clear] * right[clear] < 0).mean())
            yield Check(name, share == 1, share, 1.0, "share of opposite labels")
        else:
            yield Check(name, None, detail="the optimum is zero, which has no mirror image")

    def grid(self, data: Dataset, fixed: Mapping[str, Any]) -> dict[str, list[Any]]:
        sizes = sorted({round(k) for k in np.linspace(2, np.count_nonzero(data.y), GRID_SIZE)})
        widths = width_grid(data, fixed.get("kernel", "rbf")) if self.problem is NMKM else {}
        return {**widths, "k": sizes}

    def in_fold(self, parameters: dict[str, Any], share: float) -> dict[str, Any]:
        """K stays the same share of the rows."""
        return {**parameters, "k": max(1, int(parameters["k"] * share + 0.5))}

    def marks(self, problem: MaximumKMin, point: Point) -> tuple[np.ndarray, str]:
        return np.argsort(-problem.losses(point), kind="stable")[: problem.k], "K worst"


def _dense(problem: MaximumKMin) -> None:
    """Refuse a model that is too large before its similarities are computed."""
    if isinstance(problem, NMKM) and problem.kernel in ("rbf", "poly", "linear"):
        require_coefficients(len(problem.data) ** 2)


def _few_subsets(problem: MaximumKMin) -> None:
    count_subsets(len(problem.data), problem.k)
    _dense(problem)


_PAPER = Formulation("paper", paper.paper, decode, encode, paper.latex, "Eq. 20 of Dong et al.", check_size=_dense)
_LINEAR = Formulation("paper", paper.linear, decode, encode, paper.latex, "Eq. 20 of Dong et al., for a linear f")
_LITERAL = Formulation(
    "literal",
    paper.literal,
    decode,
    encode,
    partial(paper.latex, sign="+"),
    "Eq. 20 of Dong et al., as printed",
    mirrored=True,
    check_size=_dense,
)
_DUAL = Formulation(
    "dual",
    dual.dual,
    dual.decode,
    latex=dual.latex,
    equation="the dual of Eq. 20 of Dong et al.",
    dual=True,
    to_problem=dual.to_problem,
    to_model=dual.to_model,
    check_size=_dense,
)
_ENUMERATED = Formulation(
    "enumerated",
    enumerated.enumerated,
    decode,
    encode,
    enumerated.latex,
    "Eq. 19 of Dong et al.",
    check_size=_few_subsets,
)

NONLINEAR_K_MIN = KMinFamily(NMKM, [_PAPER, _LITERAL, _DUAL, _ENUMERATED])
LINEAR_K_MIN = KMinFamily(LMKM, [_LINEAR, _DUAL, _ENUMERATED])
