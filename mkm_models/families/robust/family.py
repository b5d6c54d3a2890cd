"""How `rsvm` is built, solved, tuned and drawn."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ...core.family import Extras, Family, Grid, Method, Models, SolverOptions, Step
from ...core.formulation import Formulation, Model, assemble
from ...core.kernels import require_dense_model, width_grid
from ...core.problem import Point
from ...core.run import Run
from ...data import Dataset
from ...limits import limit
from ..common import searching
from ..common.margins import unit_margin
from . import formulations, methods
from .constants import RobustConstants, narrowed, ranges_for
from .heuristic import MOST_ROWS, Descent, good_point, quick_point
from .problem import RSVM

C_GRID = [0.01, 0.1, 1.0, 10.0, 100.0]  # Brooks's
PREPARING_SHARE = 0.3  # of the time left, for the heuristic and again for the tightening
ONLY_BOXES, SOME_BOXES = 4, 5  # features, up to which boxes are the default, and are so if cores do not prove it soon
MANY_ROWS, SOME_BOXES_IF_MANY = 1000, 8  # beyond so many rows, there are too many outliers for cores to count
BRIEF_CORES, BRIEF_SHARE = 4e9, 0.15  # their work then, and their share of a time limit


class _Models(Models[RSVM]):
    def choose(self, problem: RSVM, run: Run) -> str:
        return "paper" if run.relax else "strong"

    def quick(self, problem: RSVM, run: Run) -> Point:
        return quick_point(problem)

    def start(self, problem: RSVM, run: Run) -> Point | None:
        is_strong = run.formulation is None or run.formulation.name == "strong"
        return good_point(problem, run.within(PREPARING_SHARE)) if run.uses("start", is_strong) else None

    def tuning(self, problem: RSVM, started: bool) -> SolverOptions:
        return {"scip": {"nlp/disable": True}}

    def polish(self, problem: RSVM, point: Point, run: Run) -> Point:
        """A solver leaves support vectors a tolerance inside the margin, so the kept points are fitted again."""
        fits = len(problem.data) <= MOST_ROWS and searching.ready(run)
        return Descent(problem, run.clock).refit(point) if fits else point


def _prepare_strong(problem: RSVM, formulation: Formulation[RSVM], run: Run) -> Model:
    start = good_point(problem, run.within(PREPARING_SHARE)) if run.uses("start") else problem.trivial_point()
    ranges = ranges_for(problem, problem.objective(start))
    if run.uses("tighten"):
        run.say("tightening the bounds")
        ranges = narrowed(problem, ranges, run.clock.share(PREPARING_SHARE))
    with run.building():
        return assemble(problem, formulation, ranges)


def _fits_cores(problem: RSVM) -> bool:
    return not problem.linear or len(problem.data) ** 2 <= limit("MKM_MAX_CELLS")


def _way(problem: RSVM) -> tuple[str, ...]:
    """The methods that the default runs, in order."""
    width = problem.data.x.shape[1] if problem.linear else math.inf
    if width <= ONLY_BOXES or not _fits_cores(problem):
        return ("boxes",)
    most = SOME_BOXES_IF_MANY if len(problem.data) > MANY_ROWS else SOME_BOXES
    return ("cores", "boxes") if width <= most else ("cores",)


def _grid(data: Dataset, fixed: Mapping[str, object]) -> Grid:
    return {**width_grid(data, fixed.get("kernel")), "c": C_GRID}


def _marks(problem: RSVM, point: Point) -> tuple[np.ndarray, str]:
    return problem.outliers(point), "given up"


def _formulation(name: str, equation: str = "", **more: Any) -> Formulation[RSVM]:
    build, latex = getattr(formulations, name), partial(formulations.latex, name)
    return Formulation(
        name, build, formulations.decode, formulations.encode, latex, equation, check_size=require_dense_model, **more
    )


ROBUST = Family(
    RSVM,
    [
        _formulation("paper", "SVMIP1 and SVMIP2 of Brooks"),
        _formulation("strong", prepare=_prepare_strong),
        _formulation("indicator", rests_on_bounds=False),
        _formulation("gdp"),
    ],
    [
        searching.tree_method("boxes", methods.boxes, methods.load_boxes),
        searching.tree_method("cores", methods.cores, methods.load_cores),
        Method("heuristic", good_point, proves=False, load=searching.load),
    ],
    constants=RobustConstants(),
    default=[
        Step("cores", lambda problem, run, so_far: len(_way(problem)) > 1, BRIEF_CORES, BRIEF_SHARE),
        *searching.patient_steps("cores", lambda problem: _way(problem)[-1] == "cores"),
        *searching.patient_steps("boxes", lambda problem: _way(problem)[-1] == "boxes"),
    ],
    models=_Models(),
    extras=Extras(_grid, marks=_marks, margin=unit_margin),
)
