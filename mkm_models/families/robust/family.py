"""How `rsvm` is built, solved, tuned and drawn."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ...core.attempt import Attempt
from ...core.family import PATIENCE, Extras, Family, Grid, Method, Models, SolverOptions, Step
from ...core.formulation import Formulation, Model, assemble
from ...core.problem import Point
from ...core.run import Run
from ...core.solving.by_model import Staged
from ...core.solving.compiler import ready
from ...data import Dataset
from ..common.kernels import require_dense_model, width_grid
from ..common.labels import Labels
from ..common.margins import unit_margin
from . import formulations, methods
from .constants import RobustConstants, narrowed, ranges_for
from .heuristic import MOST_ROWS, Descent, good_point, quick_point
from .problem import RSVM

C_GRID = [0.01, 0.1, 1.0, 10.0, 100.0]  # Brooks's
PREPARING_SHARE = 0.3  # of the time left, for the heuristic and again for the tightening
ALWAYS_BOXES = 2  # features, up to which boxes are quick at any scale
ONLY_BOXES = 4  # and up to which they are the default
SOME_BOXES = 5  # and up to which they are so, if a brief search of cores gives no proof
MANY_ROWS = 1000  # beyond so many, there are too many outliers for cores to count,
SOME_BOXES_IF_MANY = 8  # so boxes are used up to this many features
BRIEF_CORES = 4e9  # the work of that brief search
BRIEF_SHARE = 0.15  # and its share of a time limit
# Boxes must shrink to the width of a margin, and cores do not mind it. So where the data is many margins wide,
THIN_MARGIN = 20  # cores get a glance first,
VERY_THIN_MARGIN = 300  # or the whole brief search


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
        fits = len(problem.data) <= MOST_ROWS and ready(run, Labels.load)
        return Descent(problem, run.clock).refit(point) if fits else point


def _prepare_strong(problem: RSVM, formulation: Formulation[RSVM], run: Run) -> Model:
    start = good_point(problem, run.within(PREPARING_SHARE)) if run.uses("start") else problem.trivial_point()
    ranges = ranges_for(problem, problem.objective(start))
    if run.uses("tighten"):
        run.say("tightening the bounds")
        ranges = narrowed(problem, ranges, run.clock.share(PREPARING_SHARE))
    with run.building():
        return assemble(problem, formulation, ranges)


def _has_few_features(problem: RSVM) -> bool:
    most = SOME_BOXES_IF_MANY if len(problem.data) > MANY_ROWS else SOME_BOXES
    return problem.data.x.shape[1] <= most


def _ends_with_boxes(problem: RSVM, run: Run, so_far: Attempt | None) -> bool:
    return not methods.BOXES.unfit(problem) and (_has_few_features(problem) or bool(methods.CORES.unfit(problem)))


def _ends_with_cores(problem: RSVM, run: Run, so_far: Attempt | None) -> bool:
    return not _ends_with_boxes(problem, run, so_far)


def _width_in_margins(problem: RSVM) -> float:
    """The spread of the data, times the length of a w that costs as much as the dearest point."""
    return math.sqrt(2 * problem.costs.max() * problem.data.x.var(axis=0).sum())


def _has_thin_margin(problem: RSVM, margins: float) -> bool:
    return len(problem.data) <= MANY_ROWS and _width_in_margins(problem) > margins


def _tries_cores_first(problem: RSVM, run: Run, so_far: Attempt | None) -> bool:
    features = problem.data.x.shape[1]
    may_stall = features > ONLY_BOXES or (features > ALWAYS_BOXES and _has_thin_margin(problem, VERY_THIN_MARGIN))
    return _ends_with_boxes(problem, run, so_far) and may_stall


def _glances_at_cores(problem: RSVM, run: Run, so_far: Attempt | None) -> bool:
    only_boxes = _ends_with_boxes(problem, run, so_far) and not _tries_cores_first(problem, run, so_far)
    return only_boxes and problem.data.x.shape[1] > ALWAYS_BOXES and _has_thin_margin(problem, THIN_MARGIN)


def _grid(data: Dataset, fixed: Mapping[str, object]) -> Grid:
    return {**width_grid(data, fixed.get("kernel")), "c": C_GRID}


def _marks(problem: RSVM, point: Point) -> tuple[np.ndarray, str]:
    return problem.outliers(point), "given up"


def _formulation(name: str, equation: str = "", **more: Any) -> Formulation[RSVM]:
    build = getattr(formulations, name)
    latex = partial(formulations.latex, name)
    return Staged(
        name, build, formulations.decode, formulations.encode, latex, equation, check_size=require_dense_model, **more
    )


ROBUST = Family(
    RSVM,
    [
        _formulation("paper", "SVMIP1 and SVMIP2 of Brooks"),
        _formulation("strong", prepare=_prepare_strong, techniques=frozenset({"start", "tighten"})),
        _formulation("indicator", rests_on_bounds=False),
        _formulation("gdp"),
    ],
    [methods.BOXES, methods.CORES, Method("heuristic", good_point, proves=False, load=Labels.load)],
    constants=RobustConstants(),
    default=[
        Step("cores", _glances_at_cores, methods.FIRST_WORK, BRIEF_SHARE),
        Step("cores", _tries_cores_first, BRIEF_CORES, BRIEF_SHARE),
        Step("cores", _ends_with_cores, patience=PATIENCE),
        Step("boxes", _ends_with_boxes, patience=PATIENCE),
    ],
    models=_Models(),
    extras=Extras(_grid, marks=_marks, margin=unit_margin),
)
