"""How `s3vm` is built, solved, checked and tuned."""

import itertools
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from ...core.family import Extras, Family, Grid, Method, Step
from ...core.formulation import CHECKS, Formulation
from ...core.kernels import width_grid
from ...core.problem import Point
from ...core.run import Attempt, Run
from ...data import Dataset
from ...limits import limit
from ...methods.numerics.spectral import graph_scores
from ..common import boxing, searching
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
    shared_formulations,
)
from ..semisupervised.solve_strong import TECHNIQUES
from . import compact, eq21
from .loss import LOSS
from .problem import S3VM

KERNEL_C_GRID = [1.0, 8.0, 64.0]  # few, since each comes with five widths
SEARCH_STARTS, ROUGH_STARTS, DESCENT_SHARE = 6, 8, 0.5
BOXES_UP_TO = 5  # features
SEARCH_FIRST_UP_TO, SEARCH_FIRST = 2000, 1e9  # rows, and the work that the search has before boxes take over


def _starts(problem: S3VM, run: Run) -> Iterator[np.ndarray]:
    """For the search: the best few descents on linear features, or the labels spread along a kernel's neighbours."""
    if not problem.linear:
        yield from graph_scores(problem.gram, problem.data.y, run.clock)
        return
    points = descend(problem, run.clock, np.random.default_rng(run.seed), HEURISTIC_STARTS, STEPS)
    yield from (problem.scores(point.weights) + point.bias for point in itertools.islice(points, SEARCH_STARTS))


def _heuristic(problem: S3VM, run: Run) -> Attempt | Point:
    """With a kernel the features are many, and a short search is much faster than descents on them."""
    return heuristic(problem, run) if problem.linear else searching.as_heuristic(problem, run, _starts)


def _descended(starts: int, problem: S3VM, run: Run) -> Point:
    return next(descend(problem, run.clock.share(DESCENT_SHARE), np.random.default_rng(run.seed), starts, STEPS))


def _boxes(problem: S3VM, run: Run) -> Attempt:
    return boxing.boxes(problem, run, partial(_descended, ROUGH_STARTS), partial(_descended, HEURISTIC_STARTS))


def _can_box(problem: S3VM, run: Run) -> bool:
    return problem.suits_boxes and not about_models(problem, run) and problem.data.x.shape[1] <= BOXES_UP_TO


def _is_large(problem: S3VM) -> bool:
    return len(problem.data) > SEARCH_FIRST_UP_TO


def _can_search(problem: S3VM, run: Run, so_far: Attempt | None) -> bool:
    too_large = problem.linear and len(problem.data) ** 2 > limit("MKM_MAX_CELLS")
    return not (about_models(problem, run) or too_large or problem.norm != 2 or _can_box(problem, run))


def _needs_boxes(problem: S3VM, run: Run, so_far: Attempt | None) -> bool:
    """Not if the search ended, and rounding error kept it from a proof: boxes would then be halved for ever."""
    return _can_box(problem, run) and (so_far is None or so_far.cut_short)


def _needs_model(problem: S3VM, run: Run, so_far: Attempt | None) -> bool:
    """If the search did not apply, or ended, and rounding error kept it from a proof."""
    return so_far is None or (so_far.method in ("search", "boxes") and not so_far.cut_short)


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
    [
        searching.tree_method("search", partial(searching.search, starts=_starts), searching.load, ranks=True),
        searching.tree_method("boxes", _boxes, boxing.load),
        Method("heuristic", _heuristic, proves=False),
    ],
    constants=Region(),
    default=[
        Step("search", lambda problem, run, so_far: _can_box(problem, run) and not _is_large(problem), SEARCH_FIRST),
        Step("boxes", _needs_boxes, searching.DEFAULT_WORK),
        Step("search", _can_search, searching.DEFAULT_WORK),
        Step("model", _needs_model),
    ],
    models=SemiSupervisedModels(),
    extras=Extras(_grid, marks=support_vectors, margin=unit_margin, checks=check_m, techniques=TECHNIQUES),
)
