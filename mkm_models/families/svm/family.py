"""How `svm` is built, solved, tuned and drawn."""

from collections.abc import Mapping
from functools import partial

from ...core.attempt import Attempt, SolverAttempt
from ...core.family import Extras, Grid
from ...core.formulation import DualUnits, Formulation
from ...core.problem import Point
from ...core.run import Run
from ...data import Dataset
from ...spelling import option
from ..common.convex import Certified, Convex, Dual, DualBound
from ..common.kernels import require_dense_model, width_grid
from ..common.margins import support_vectors, unit_margin
from .dual_method import solve_dual
from .formulations import dual, primal
from .hard_margin import inseparable, offer_widest_margin
from .problem import SVM

C_GRID = [2.0**power for power in [*range(-20, -10, 2), *range(-10, 11), *range(12, 21, 2)]]  # Dong et al.'s


def _without_margin(problem: SVM, attempt: Attempt, run: Run) -> None:
    """No hard margin was found. The verdict needs a proof of our own."""
    if inseparable(problem, run.clock):
        attempt.verdict = "infeasible"
        attempt.bound = None
        cause = "the classes cannot be separated, so there is no hard margin"
    else:
        attempt.verdict = None
        cause = "no hard margin was found, and no proof that there is none; it may be too narrow for floating point"
    attempt.warnings.append(f"{cause}; use a finite {option('c')}")


class _Dual(Dual[SVM]):
    @property
    def task(self) -> DualBound:
        return self.problem.dual_bound


class _Models(Convex[SVM]):
    reduction = _Dual

    def certify(self, problem: SVM, found: Certified, run: Run, guess: Point | None) -> None:
        solve_dual(problem, found, run.clock)
        if not problem.has_optimum and not found.within(run.settings.target / 2):
            offer_widest_margin(problem, found, run.clock)

    def polish(self, problem: SVM, point: Point, run: Run) -> Point:
        return problem.point_with(point.weights)

    def solve_by_dual(self, problem: SVM, run: Run) -> Attempt:
        attempt = super().solve_by_dual(problem, run)
        if attempt.point is None and not problem.has_optimum:
            _without_margin(problem, attempt, run)
        return attempt

    def confirm(self, problem: SVM, attempt: SolverAttempt, run: Run) -> None:
        super().confirm(problem, attempt, run)
        has_none = attempt.verdict or attempt.point is None or problem.infeasibility(attempt.point)
        if has_none and not problem.has_optimum and not run.clock.expired:  # the dual of no hard margin is unbounded
            found = Certified()
            self.certify(problem, found, run, None)
            if found.point is None:
                _without_margin(problem, attempt, run)
            else:
                attempt.overrule()


def _grid(data: Dataset, fixed: Mapping[str, object]) -> Grid:
    return {**width_grid(data, fixed.get("kernel", "rbf")), "c": C_GRID}


_convex = partial(Formulation[SVM], rests_on_bounds=False, check_size=require_dense_model)
_PRIMAL_EQUATION = "Eq. 6 of Dong et al., or Eq. 4 for the hard margin"

SUPPORT_VECTORS = _Models().family(
    SVM,
    [
        _convex("primal", primal.primal, primal.decode, primal.encode, primal.latex, _PRIMAL_EQUATION),
        _convex("dual", dual.dual, dual.decode, None, dual.latex, "Eq. 7 of Dong et al.", dual=DualUnits()),
    ],
    Extras(_grid, marks=support_vectors, margin=unit_margin),
)
