"""How `l2s3vm` is built, solved, checked and tuned."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from ...core.attempt import Attempt
from ...core.constants import Cutoff
from ...core.family import PATIENCE, Extras, Family, Grid, Method, Models, Step
from ...core.formulation import CHECKS, Formulation
from ...core.problem import Point
from ...core.run import Run
from ...data import Dataset
from ...limits import require, require_coefficients
from ...standard import Feature
from ..common.kernels import width_grid
from . import methods
from .formulations import compact, parts, qcqp, sdp
from .problem import L2S3VM

C_GRID = [0.25, 1.0, 4.0, 16.0, 64.0]  # C2 follows C1, unless it is given
SEARCH_FIRST = 2e9  # the work that the default gives the search, which wins at a large C; about half a second
SEARCH_FIRST_SHARE = 0.25  # and at most this share of a time limit
LONG_SEARCH_SHARE = 0.8  # of a time limit, where only the heuristic follows
CUTTING_PATIENCE = 1.5e13  # of branch and cut, after which a default with no time limit gives up; about eight minutes
HEURISTIC_SHARE = 0.3  # of the time left, where a model is solved afterwards


class _Constants(Cutoff[L2S3VM]):
    rule = "1 + sqrt(2 UB (K_jj + 1 / 2 C2))"
    variables = frozenset({"v", "d"})
    optional_rows = frozenset({"balance"})

    def derive(self, problem: L2S3VM, run: Run) -> float:
        return problem.objective(methods.good_point(problem, run.within(HEURISTIC_SHARE)))

    def valid_m(self, problem: L2S3VM, cutoff: float) -> np.ndarray:
        return 1 + parts.reach(problem, cutoff)[problem.unlabelled]


class _Models(Models[L2S3VM]):
    def choose(self, problem: L2S3VM, run: Run) -> str:
        takes = frozenset(Feature) if run.solver is None else run.solver.takes
        if run.relax or Feature.INTEGER_QUADRATIC in takes:
            return "compact"
        return "sdp" if Feature.PSD in takes else "qcqp"

    def quick(self, problem: L2S3VM, run: Run) -> Point:
        return methods.good_point(problem, run)

    def start(self, problem: L2S3VM, run: Run) -> Point | None:
        return methods.good_point(problem, run.within(HEURISTIC_SHARE)) if run.uses("start") else None

    def polish(self, problem: L2S3VM, point: Point, run: Run) -> Point:
        """The best v for the solver's signs, or for the nearest signs that can meet the balance."""
        qp = problem.signed_qp
        v = problem.softened() @ point.weights
        for shifted in (False, True):
            if (exact := qp.with_signs(qp.signs_of(v, shifted))) is not None:
                return problem.point_at(exact)
        return point


def _can_cut(problem: L2S3VM, run: Run, so_far: Attempt | None) -> bool:
    return not methods.BRANCH_AND_CUT.unfit(problem)


def _cannot_cut(problem: L2S3VM, run: Run, so_far: Attempt | None) -> bool:
    return not _can_cut(problem, run, so_far)


def _grid(data: Dataset, fixed: Mapping[str, object]) -> Grid:
    return {**width_grid(data, fixed.get("kernel", "rbf")), "c1": C_GRID}


def _dense(problem: L2S3VM) -> None:
    require_coefficients(10 * len(problem.data) ** 2)  # a quadratic term costs Pyomo about ten linear ones


def _small_cone(problem: L2S3VM) -> None:
    require("MKM_MAX_PSD", len(problem.data), "the relaxation would have a matrix of order {}", "Use fewer rows")


_DEFAULT: list[Step[L2S3VM]] = [
    Step("search", _can_cut, SEARCH_FIRST, SEARCH_FIRST_SHARE),
    Step("branch-and-cut", patience=CUTTING_PATIENCE),
    # Above its size limit, the search for longer.
    Step("search", _cannot_cut, PATIENCE, LONG_SEARCH_SHARE),
    Step("heuristic", _cannot_cut, helper=True),
]
_exact = partial(Formulation[L2S3VM], decode=parts.decode, encode=parts.encode, check_size=_dense)

SQUARED_HINGE = Family(
    L2S3VM,
    [
        _exact("qcqp", qcqp.qcqp, latex=qcqp.latex, equation="the problem of Piccialli et al."),
        _exact("compact", compact.compact, latex=compact.latex, default_for=(CHECKS,)),
        Formulation(
            "sdp",
            sdp.sdp,
            parts.decode,
            latex=sdp.latex,
            equation="the basic relaxation of Piccialli et al.",
            exact=False,
            rests_on_bounds=False,
            default_for=(".dat-s",),
            check_size=_small_cone,
        ),
    ],
    [methods.BRANCH_AND_CUT, methods.SEARCH, Method("heuristic", methods.good_point, proves=False)],
    constants=_Constants(),
    default=_DEFAULT,
    models=_Models(),
    extras=Extras(_grid),
)
