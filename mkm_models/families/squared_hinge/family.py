"""How `l2s3vm` is built, solved, checked and tuned."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...core.family import Family, Method
from ...core.formulation import Formulation, origin_of
from ...core.kernels import width_grid
from ...core.problem import Point
from ...core.run import Attempt, Run
from ...core.variables import values
from ...data import Dataset
from ...limits import limit, require, require_coefficients
from ...standard import Feature
from .. import big_m, searching
from . import methods
from .formulations import compact, parts, qcqp, sdp
from .problem import L2S3VM

C_GRID = [0.25, 1.0, 4.0, 16.0, 64.0]  # C2 follows C1, unless it is given
SEARCH_FIRST = 2e9  # the work that the default gives the search, which wins at a large C; about half a second
SEARCH_FIRST_SHARE = 0.25  # and at most this share of a time limit
DEFAULT_WORK = 1.5e13  # of branch and cut, after which a default with no time limit gives up; about eight minutes
HEURISTIC_SHARE = 0.3  # of the time left, where a model is solved afterwards


class SquaredHingeFamily(Family):
    """The models' `bounds` are one number: the objective of some solution."""

    optional_rows = frozenset({"balance"})

    def bounds(self, problem: L2S3VM, run: Run) -> float:
        return problem.objective(methods.good_point(problem, run.within(HEURISTIC_SHARE)))

    def bounds_around(self, problem: L2S3VM, point: Point) -> float:
        return problem.objective(point)

    def for_file(self, suffix: str) -> Formulation:
        return self.formulation("sdp" if suffix == ".dat-s" else None)

    @property
    def plainest(self) -> Formulation:
        return self.formulation("compact")

    def solve_by_default(self, problem: L2S3VM, run: Run) -> Attempt:
        """A short search, and then branch and cut; or above its size limit, the search for longer."""
        if len(problem.data) > limit("MKM_MAX_PSD"):
            attempt = searching.search(problem, run, methods.starts, searching.DEFAULT_WORK)
            if not searching.closed(attempt, run) and not run.clock.interrupted:
                attempt.offer(methods.good_point(problem, run))
            searching.advise(attempt, run, "search")
            return attempt
        first = searching.search(problem, run.within(SEARCH_FIRST_SHARE), methods.starts, SEARCH_FIRST)
        if searching.closed(first, run):
            return first
        work = DEFAULT_WORK if math.isinf(run.clock.remaining) else math.inf
        attempt = methods.branch_and_cut(problem, replace(run, start=first.point), work)
        attempt.raise_bound(first.bound)
        searching.advise(attempt, run, "branch-and-cut")
        return attempt

    def choose_formulation(self, problem: L2S3VM, run: Run) -> Formulation:
        takes = frozenset(Feature) if run.solver is None else run.solver.takes
        if run.relax or Feature.INTEGER_QUADRATIC in takes:
            return self.formulation("compact")
        return self.formulation("sdp" if Feature.PSD in takes else "qcqp")

    def start_for(self, problem: L2S3VM, run: Run) -> Point | None:
        return methods.good_point(problem, run.within(HEURISTIC_SHARE)) if run.uses("start") else None

    def polish(self, problem: L2S3VM, point: Point, run: Run) -> Point:
        """The best v for the solver's signs, or for the nearest signs that can meet the balance."""
        qp, v = problem.signed_qp, problem.softened() @ point.weights
        for shifted in (False, True):
            if (exact := qp.with_signs(qp.signs_of(v, shifted))) is not None:
                return problem.point_at(exact)
        return point

    def doubt(self, problem: L2S3VM, block: Any) -> str | None:
        if origin_of(block).formulation.registered or not hasattr(block, "M"):
            return None
        return big_m.doubt(values(block.M), 1 + parts.reach(problem, origin_of(block).bounds)[problem.unlabelled])

    def plain_variables(self, bounds: float) -> frozenset[str]:
        return frozenset({"v", "d"})

    def bounds_after_edit(self, problem: L2S3VM, bounds: float, value: float, touched: frozenset[str]) -> float:
        """The objective itself bounds v, whatever the rows."""
        return value

    def loosened(self, bounds: float) -> float:
        return 4 * bounds + 1

    def holds(self, problem: L2S3VM, block: Any, needed: float) -> bool:
        return needed <= origin_of(block).bounds * (1 + parts.ROOM)

    def describe_constants(self, problem: L2S3VM, block: Any) -> tuple[np.ndarray, str] | None:
        if origin_of(block).formulation.registered or not hasattr(block, "M"):
            return None
        since = f"some solution has an objective of at most {origin_of(block).bounds:.6g}"
        return values(block.M), f"derived as 1 + sqrt(2 UB (K_jj + 1 / 2 C2)), since {since}"

    def grid(self, data: Dataset, fixed: Mapping[str, Any]) -> dict[str, list[Any]]:
        return {**width_grid(data, fixed.get("kernel", "rbf")), "c1": C_GRID}


def _dense(problem: L2S3VM) -> None:
    require_coefficients(10 * len(problem.data) ** 2)  # a quadratic term costs Pyomo about ten linear ones


def _small_cone(problem: L2S3VM) -> None:
    require("MKM_MAX_PSD", len(problem.data), "the relaxation would have a matrix of order {}", "Use fewer rows")


_exact = partial(Formulation, decode=parts.decode, encode=parts.encode, rests_on_bounds=True, check_size=_dense)

SQUARED_HINGE = SquaredHingeFamily(
    L2S3VM,
    [
        _exact("qcqp", qcqp.qcqp, latex=qcqp.latex, equation="the problem of Piccialli et al."),
        _exact("compact", compact.compact, latex=compact.latex),
        Formulation(
            "sdp",
            sdp.sdp,
            parts.decode,
            latex=sdp.latex,
            equation="the basic relaxation of Piccialli et al.",
            exact=False,
            check_size=_small_cone,
        ),
    ],
    [
        Method("branch-and-cut", methods.branch_and_cut, load=methods.load),
        Method("search", partial(searching.search, starts=methods.starts), certifies=True, load=searching.load),
        Method("heuristic", methods.heuristic, proves=False),
    ],
)
