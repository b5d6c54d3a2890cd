"""How `s3vm` is built, solved, checked and tuned."""

import itertools
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from ...core.attempt import Attempt
from ...core.family import PATIENCE, SOLVER_PATIENCE, Extras, Family, Grid, Method, Step
from ...core.formulation import CHECKS, Formulation
from ...core.problem import Point
from ...core.run import Run
from ...core.solving.by_tree import tree_method
from ...data import Dataset
from ...methods.numerics.spectral import graph_scores
from ..common.boxes import search_boxes
from ..common.kernels import width_grid
from ..common.labels import as_heuristic, search_labels
from ..common.margins import support_vectors, unit_margin
from ..semisupervised.constants import Region, check_m
from ..semisupervised.formulations import parts
from ..semisupervised.heuristic import STEPS, descend
from ..semisupervised.models import (
    C_GRID,
    HEURISTIC_STARTS,
    SemiSupervisedModels,
    about_models,
    heuristic,
    polish,
    shared_formulations,
)
from ..semisupervised.solve_strong import TECHNIQUES
from . import compact, eq21
from .loss import LOSS
from .problem import S3VM
from .reductions import S3VMBoxes, S3VMLabels

KERNEL_C_GRID = [1.0, 8.0, 64.0]  # few, since each comes with five widths
SEARCH_STARTS = 6  # the best descents, which the search tries
ROUGH_STARTS = 8  # descents before the first, short search of boxes
DESCENT_SHARE = 0.5  # of the time left
BOXES_UP_TO = 5  # features
SEARCH_FIRST_UP_TO = 2000  # rows
SEARCH_FIRST = 1e9  # the work that the search has before boxes take over


def _starts(problem: S3VM, run: Run) -> Iterator[np.ndarray]:
    """For the search: the best few descents on linear features, or the labels spread along a kernel's neighbours."""
    if not problem.linear:
        yield from graph_scores(problem.gram, problem.data.y, run.clock)
        return
    points = descend(problem, run.clock, np.random.default_rng(run.seed), HEURISTIC_STARTS, STEPS)
    yield from (problem.scores(point.weights) + point.bias for point in itertools.islice(points, SEARCH_STARTS))


def _descended(starts: int, problem: S3VM, run: Run) -> Point:
    return next(descend(problem, run.clock.share(DESCENT_SHARE), np.random.default_rng(run.seed), starts, STEPS))


def _search(reduction: S3VMLabels, attempt: Attempt, run: Run) -> Attempt:
    """A linear kernel squares the features' condition number. If that spoils the proof, the point is fitted to them."""
    problem = reduction.problem
    search_labels(_starts, reduction, attempt, run)
    if problem.linear and attempt.exhausted and attempt.point is not None and not attempt.closes(run):
        attempt.offer(polish(problem, attempt.point, run))
    return attempt


SEARCH = tree_method("search", S3VMLabels, _search, ranks=True)
BOXES = tree_method(
    "boxes", S3VMBoxes, partial(search_boxes, partial(_descended, ROUGH_STARTS), partial(_descended, HEURISTIC_STARTS))
)


def _heuristic(problem: S3VM, run: Run) -> Attempt | Point:
    """With a kernel the features are many, and a short search is much faster than descents on them."""
    return heuristic(problem, run) if problem.linear else as_heuristic(SEARCH, problem, run)


def _suits_boxes(problem: S3VM, run: Run) -> bool:
    return not about_models(problem, run) and problem.data.x.shape[1] <= BOXES_UP_TO and not BOXES.unfit(problem)


def _searches_before_boxes(problem: S3VM, run: Run, so_far: Attempt | None) -> bool:
    return _suits_boxes(problem, run) and len(problem.data) <= SEARCH_FIRST_UP_TO


def _needs_boxes(problem: S3VM, run: Run, so_far: Attempt | None) -> bool:
    """Not if the search ended, and rounding error kept it from a proof: boxes would then be halved for ever."""
    return _suits_boxes(problem, run) and (so_far is None or so_far.cut_short)


def _needs_search(problem: S3VM, run: Run, so_far: Attempt | None) -> bool:
    return not about_models(problem, run) and not _suits_boxes(problem, run)


def _needs_model(problem: S3VM, run: Run, so_far: Attempt | None) -> bool:
    """If no tree applied, or one ended, and rounding error kept it from a proof."""
    return so_far is None or so_far.exhausted


def _grid(data: Dataset, fixed: Mapping[str, object]) -> Grid:
    if fixed.get("kernel", "linear") == "linear":
        return {"c1": C_GRID, "c2": C_GRID}
    return {**width_grid(data, fixed.get("kernel")), "c1": KERNEL_C_GRID, "c2": KERNEL_C_GRID}


_formulation = partial(Formulation[S3VM], decode=parts.decode)

SEMI_SVM = Family[S3VM](
    S3VM,
    [
        _formulation("paper", eq21.paper, encode=eq21.encode, latex=eq21.latex, equation="Eq. 21 of Dong et al."),
        _formulation("compact", compact.compact, encode=compact.encode, latex=compact.latex, default_for=(CHECKS,)),
        *shared_formulations(LOSS),
    ],
    [SEARCH, BOXES, Method("heuristic", _heuristic, proves=False)],
    constants=Region(),
    default=[
        Step("search", _searches_before_boxes, SEARCH_FIRST),
        Step("boxes", _needs_boxes, PATIENCE),
        Step("search", _needs_search, PATIENCE),
        Step("model", _needs_model, patience=SOLVER_PATIENCE),
    ],
    models=SemiSupervisedModels(),
    extras=Extras(_grid, marks=support_vectors, margin=unit_margin, checks=check_m, techniques=TECHNIQUES),
)
