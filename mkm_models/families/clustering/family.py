"""How `mmc` is built, solved, checked, tuned and drawn."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from ...core.attempt import Attempt
from ...core.constants import Cutoff
from ...core.family import Extras, Family, Grid, Method, Models, SolverOptions
from ...core.formulation import CHECKS, LIBRARY, built_block, origin_of
from ...core.problem import Point
from ...core.run import Run
from ...core.solution import Solution
from ...core.solving.by_model import Staged
from ...data import Dataset
from ...errors import InputError
from ...spelling import option
from ...standard import Feature
from ..common.kernels import require_dense_model, width_grid
from ..common.labels import as_heuristic
from ..common.margins import support_vectors, unit_margin
from . import solve_low_rank, solve_models
from .formulations import compact, cuts, margins, pairs, sdp, triangle
from .heuristic import Candidates, repair, searched
from .problem import GROUPS, MMC
from .reductions import Pairs
from .solve_cuts import solve_cuts
from .solve_default import DEFAULT, SEARCH
from .solve_sdp import solve_sdp

EXACT_UP_TO = 20  # unlabelled points; `compact` then takes SCIP a second or two
# With no formulation named and more than so many points, a relaxation stops after so many rounds:
BRIEF_SDP = (100, 8)
BRIEF_CUTS = (40, 30)
SMALL = 200  # points; up to here the heuristic needs no compiled code
C_GRID = [0.1, 1.0, 10.0]
TECHNIQUES = {"resume": "start each round of a cut loop from the last, and drop slack rows (mmc)"}
LEAN_SCIP: dict[str, object] = {
    "heuristics/emphasis": "off",
    "conflict/enable": False,
    "nlp/disable": True,
    "separating/maxrounds": 1,
}


class _Constants(Cutoff[MMC]):
    rule = "1 + sqrt(UB K_ii)"
    variables = frozenset({"w", "f", "xi", "d", "same"})
    optional_rows = frozenset(GROUPS)

    def derive(self, problem: MMC, run: Run) -> float:
        return solve_models.upper_bound(searched(problem, run))

    def valid_m(self, problem: MMC, cutoff: float) -> np.ndarray:
        return 1 + margins.reach(problem, cutoff)


class _Models(Models[MMC]):
    def choose(self, problem: MMC, run: Run) -> str:
        takes = frozenset(Feature) if run.solver is None else run.solver.takes
        small = int((problem.data.y == 0).sum()) <= EXACT_UP_TO and problem.rounding == "best"
        if run.relax or (small and Feature.INTEGER_QUADRATIC in takes):
            return "compact"
        return "sdp" if Feature.PSD in takes else "cuts"

    def solve(self, problem: MMC, run: Run, as_usual: Callable[[MMC, Run], Attempt]) -> Attempt:
        if run.formulation is not None and run.formulation.rests_on_bounds is None and run.formulation.exact:
            return solve_models.solve_exact(problem, run.formulation, run)
        return as_usual(problem, run)

    def quick(self, problem: MMC, run: Run) -> Point:
        run.say("searching for a good clustering")
        found = Candidates(problem, run.clock, run.seed)
        found.explore()
        return found.point or problem.presented(found.best)

    def tuning(self, problem: MMC, started: bool) -> SolverOptions:
        return {"scip": LEAN_SCIP} if started else {}

    def polish(self, problem: MMC, point: Point, run: Run) -> Point:
        return problem.presented(problem.point_with(repair(problem, np.asarray(point.labels, dtype=float))))


def heuristic(problem: MMC, run: Run) -> Attempt | Point:
    return _Models().quick(problem, run) if problem.size <= SMALL else as_heuristic(SEARCH, problem, run)


def _grid(data: Dataset, fixed: Mapping[str, object]) -> Grid:
    if data.y.all() or not data.y.any():
        raise InputError(
            f"tuning mmc needs some labels to validate on, and some rows without; use {option('labelled')}"
        )
    return {**width_grid(data, fixed.get("kernel", "rbf")), "c": C_GRID}


def _pair_matrix(solution: Solution) -> tuple[np.ndarray, str]:
    assert solution.point is not None and solution.point.labels is not None
    block = built_block(solution.model) if solution.method == "model" and solution.model is not None else None
    if block is not None and not origin_of(block).formulation.exact and hasattr(block, "m"):
        return pairs.matrix(block), "$M$ of the relaxation"
    return np.outer(solution.point.labels, solution.point.labels).astype(float), "$M = yy^\\top$"


_exact = partial(Staged[MMC], decode=margins.decode, check_size=require_dense_model)
_relaxation = partial(
    Staged[MMC],
    decode=sdp.decode,
    exact=False,
    rests_on_bounds=False,
    check_size=solve_models.require_pairs,
    techniques=frozenset(TECHNIQUES),
)

CLUSTERING = Family[MMC](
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
        _exact(
            "compact",
            compact.compact,
            encode=compact.encode,
            latex=compact.latex,
            default_for=(CHECKS, LIBRARY),
            solve=solve_models.solve_exact,
        ),
        _relaxation(
            "sdp",
            sdp.sdp,
            latex=sdp.latex,
            default_for=(".dat-s",),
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
        ),
    ],
    [
        SEARCH,
        Method(
            "low-rank", solve_low_rank.low_rank, proves=False, certifies=True, load=solve_low_rank.load, reduction=Pairs
        ),
        Method("heuristic", heuristic, proves=False),
    ],
    constants=_Constants(),
    default=DEFAULT,
    models=_Models(),
    extras=Extras(_grid, marks=support_vectors, margin=unit_margin, pair_matrix=_pair_matrix, techniques=TECHNIQUES),
)
