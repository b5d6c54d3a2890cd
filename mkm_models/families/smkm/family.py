"""How `smkm` is built, solved, checked, tuned and drawn."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pyomo.environ as pyo

from ...core.attempt import Attempt
from ...core.family import SOLVER_PATIENCE, Extras, Family, Grid, Method, Step
from ...core.finding import AGREEMENT, Check
from ...core.formulation import CHECKS, Formulation, built_block
from ...core.problem import Point
from ...core.run import Run
from ...core.solution import Solution
from ...data import Dataset
from ...methods.losses import shares_of_largest
from ..common.kernels import width_grid
from ..common.knowledge_rows import weighted_sum
from ..semisupervised.constants import Region, check_m
from ..semisupervised.formulations import parts
from ..semisupervised.heuristic import has_time_for_features
from ..semisupervised.models import C_GRID, SemiSupervisedModels, about_models, heuristic, shared_formulations
from ..semisupervised.solve_strong import TECHNIQUES
from . import compact, eq22, eq23, search
from .loss import LOSS
from .problem import SMKM

K_GRID = np.linspace(1, 20, 10)  # Dong et al.'s
SEARCH_SHARE = 0.25  # of a time limit, for the brief search that proves most small problems
SEARCH_UP_TO_ROWS = 5000
SEARCH_UP_TO_FEATURES = 60  # a node costs the square of their number


def _suits_search(problem: SMKM, run: Run, so_far: Attempt | None) -> bool:
    if about_models(problem, run) or len(problem.data) > SEARCH_UP_TO_ROWS:
        return False
    return has_time_for_features(problem, run.clock) and problem.features.shape[1] <= SEARCH_UP_TO_FEATURES


def _grid(data: Dataset, fixed: Mapping[str, object]) -> Grid:
    sizes = sorted({min(round(k), max(1, int((data.y == 0).sum()))) for k in K_GRID})
    return {**width_grid(data, fixed.get("kernel")), "c": C_GRID, "k": sizes}


def _margin(problem: SMKM, point: Point) -> float:
    return problem.level(problem.margins(point)[1])


def _marks(problem: SMKM, point: Point) -> tuple[np.ndarray, str]:
    shares = shares_of_largest(-problem.margins(point)[1], problem.k, problem.weights_at(problem.unlabelled))
    return problem.unlabelled[shares > 0], "K worst"


def _checks(problem: SMKM, solution: Solution, reference: Solution) -> Iterator[Check]:
    """M, and the constant that Eq. 23 carries."""
    yield from check_m(problem, solution, reference)
    if solution.formulation == "paper" and solution.status == "optimal" and solution.objective is not None:
        m = built_block(solution.model)
        value = pyo.value(weighted_sum(m, m.eta) + m.C * m.worst.total)
        expected = solution.objective + pyo.value(m.C * m.K * m.M)
        close = abs(value - expected) <= AGREEMENT * max(1, abs(solution.objective))
        yield Check("Eq. 23 as printed is ours + C K M", close, value, expected, f"M = {m.M.value:.6g}")


_formulation = partial(Formulation[SMKM], decode=parts.decode)

SEMI_K_MIN = Family(
    SMKM,
    [
        _formulation("paper", eq23.paper, encode=eq23.encode, latex=eq23.latex, equation="Eq. 23 of Dong et al."),
        _formulation(
            "enumerated", eq22.enumerated, encode=eq23.encode, latex=eq22.latex, equation="Eq. 22 of Dong et al."
        ),
        _formulation("compact", compact.compact, encode=compact.encode, latex=compact.latex, default_for=(CHECKS,)),
        *shared_formulations(LOSS),
    ],
    [search.SEARCH, Method("heuristic", heuristic, proves=False)],
    constants=Region(),
    default=[
        Step("search", _suits_search, search.BRIEF_WORK, SEARCH_SHARE),
        Step("model", warm=False, patience=SOLVER_PATIENCE),
    ],
    models=SemiSupervisedModels(),
    extras=Extras(_grid, marks=_marks, margin=_margin, checks=_checks, techniques=TECHNIQUES),
)
