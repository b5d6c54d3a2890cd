"""How `mmc` is built, solved, checked, tuned and drawn."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ...core.family import Family, Method
from ...core.formulation import Formulation, built_block, origin_of
from ...core.kernels import require_dense_model, width_grid
from ...core.problem import LARGEST_WEIGHT, Point
from ...core.run import Attempt, Run
from ...core.solution import Solution
from ...core.variables import values
from ...data import Dataset
from ...errors import InputError
from ...spelling import option
from ...standard import Feature
from .. import big_m, searching
from . import solve_models
from .formulations import compact, cuts, margins, pairs, sdp, triangle
from .heuristic import Candidates, repair, searched
from .problem import GROUPS, MMC
from .solve_cuts import solve_cuts
from .solve_default import search, search_starts, solve_by_default
from .solve_sdp import solve_sdp

EXACT_UP_TO = 20  # unlabelled points; `compact` then takes SCIP a second or two
BRIEF_SDP, BRIEF_CUTS = (100, 8), (40, 30)  # see `solve_relaxation`
SMALL = 200  # points; up to here the heuristic needs no compiled code
C_GRID = [0.1, 1.0, 10.0]
LEAN_SCIP = {"heuristics/emphasis": "off", "conflict/enable": False, "nlp/disable": True, "separating/maxrounds": 1}


def heuristic(problem: MMC, run: Run) -> Attempt:
    if problem.size <= SMALL:
        return CLUSTERING.plain_heuristic(problem, run)
    return searching.as_heuristic(problem, run, search_starts)


class ClusteringFamily(Family):
    """The models' `bounds` are one number: the objective of some labelling."""

    optional_rows = frozenset(GROUPS)

    def bounds(self, problem: MMC, run: Run) -> float:
        return solve_models.upper_bound(searched(problem, run))

    def bounds_around(self, problem: MMC, point: Point) -> float:
        return min(problem.objective(point), LARGEST_WEIGHT)

    def for_file(self, suffix: str) -> Formulation:
        return self.formulation("sdp" if suffix == ".dat-s" else None)

    @property
    def plainest(self) -> Formulation:
        return self.formulation("compact")

    @property
    def for_library(self) -> Formulation:
        return self.plainest

    def plain_heuristic(self, problem: MMC, run: Run) -> Attempt:
        run.say("searching for a good clustering")
        found = Candidates(problem, run.clock, run.seed)
        found.explore()
        return Attempt.by_method(problem, "heuristic", problem.oriented(found.best))

    def solve_by_default(self, problem: MMC, run: Run) -> Attempt:
        if problem.without or problem.rounding != "best" or problem.triangles != "lazy":  # these are about the models
            return self.solve_by_model(problem, run)
        return solve_by_default(problem, run)

    def choose_formulation(self, problem: MMC, run: Run) -> Formulation:
        takes = frozenset(Feature) if run.solver is None else run.solver.takes
        small = int((problem.data.y == 0).sum()) <= EXACT_UP_TO and problem.rounding == "best"
        if run.relax or (small and Feature.INTEGER_QUADRATIC in takes):
            return self.formulation("compact")
        return self.formulation("sdp" if Feature.PSD in takes else "cuts")

    def solve_by_model(self, problem: MMC, run: Run) -> Attempt:
        if run.formulation is not None and run.formulation.registered and run.formulation.exact:
            return solve_models.solve_exact(problem, run.formulation, run)
        return super().solve_by_model(problem, run)

    def tuning(self, problem: MMC, started: bool) -> dict[str, dict[str, Any]]:
        return {"scip": LEAN_SCIP} if started else {}

    def doubt(self, problem: MMC, block: Any) -> str | None:
        origin = origin_of(block)
        if origin.formulation.registered or not origin.formulation.rests_on_bounds:
            return None
        return big_m.doubt(values(block.M), 1 + margins.reach(problem, origin.bounds))

    def polish(self, problem: MMC, point: Point, run: Run) -> Point:
        return problem.oriented(problem.point_with(repair(problem, np.asarray(point.labels, dtype=float))))

    def present(self, problem: MMC, point: Point) -> Point:
        return problem.oriented(point)

    def plain_variables(self, bounds: float) -> frozenset[str]:
        return frozenset({"w", "f", "xi", "d", "same"})

    def bounds_after_edit(self, problem: MMC, bounds: float, value: float, touched: frozenset[str]) -> float | None:
        """‖w‖² is at most the objective, whatever the rows."""
        return value if math.isfinite(value) else None

    def loosened(self, bounds: float) -> float:
        return 4 * bounds + 1

    def holds(self, problem: MMC, block: Any, needed: float) -> bool:
        return needed <= origin_of(block).bounds * (1 + margins.ROOM)

    def describe_constants(self, problem: MMC, block: Any) -> tuple[np.ndarray, str] | None:
        origin = origin_of(block)
        if origin.formulation.registered or not origin.formulation.rests_on_bounds:
            return None
        since = f"some labelling has an objective of at most {origin.bounds:.6g}"
        return values(block.M), f"derived as 1 + sqrt(UB K_ii), since {since}"

    def grid(self, data: Dataset, fixed: Mapping[str, Any]) -> dict[str, list[Any]]:
        if data.y.all() or not data.y.any():
            raise InputError(
                f"tuning mmc needs some labels to validate on, and some rows without; use {option('labelled')}"
            )
        return {**width_grid(data, fixed.get("kernel", "rbf")), "c": C_GRID}

    def pair_matrix(self, solution: Solution) -> tuple[np.ndarray, str] | None:
        assert solution.point is not None and solution.point.labels is not None
        block = built_block(solution.model) if solution.method == "model" and solution.model is not None else None
        if block is not None and not origin_of(block).formulation.exact and hasattr(block, "m"):
            return pairs.matrix(block), "$M$ of the relaxation"
        return np.outer(solution.point.labels, solution.point.labels).astype(float), "$M = yy^\\top$"


_exact = partial(Formulation, decode=margins.decode, rests_on_bounds=True, check_size=require_dense_model)
_relaxation = partial(Formulation, decode=sdp.decode, exact=False, check_size=solve_models.require_pairs)

CLUSTERING = ClusteringFamily(
    MMC,
    [
        _exact(
            "triangle",
            triangle.triangle,
            encode=triangle.encode,
            latex=triangle.latex,
            equation="the problem of Xu et al., with their L1 to L4",
            prepare=solve_models.prepare_triangle,
            solve=solve_models.solve_triangle,
        ),
        _exact("compact", compact.compact, encode=compact.encode, latex=compact.latex, solve=solve_models.solve_exact),
        _relaxation(
            "sdp",
            sdp.sdp,
            latex=sdp.latex,
            equation="the relaxation of Xu et al.",
            solve=partial(solve_models.solve_relaxation, solve_sdp, BRIEF_SDP),
        ),
        _relaxation(
            "cuts",
            cuts.cuts,
            latex=cuts.latex,
            equation="the relaxation of Xu et al., as an LP",
            prepare=solve_models.prepare_cuts,
            solve=partial(solve_models.solve_relaxation, solve_cuts, BRIEF_CUTS),
            grown=True,
        ),
    ],
    [
        Method("search", search, certifies=True, load=searching.load),
        Method("heuristic", heuristic, proves=False),
    ],
)
