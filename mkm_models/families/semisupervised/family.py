"""How `smkm` and `s3vm` are built, solved, checked, tuned and drawn."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...algorithms.spectral import graph_scores
from ...core.family import Family, Method
from ...core.finding import Check
from ...core.formulation import Formulation, built_block
from ...core.kernels import require_dense_model, width_grid
from ...core.problem import Point
from ...core.run import Attempt, Run
from ...core.solution import Solution
from ...data import Dataset
from ...errors import InputError
from ...limits import limit
from ...spelling import option
from .. import searching
from . import constants, search_smkm, solve_strong
from .formulations import compact, eq21, eq22, eq23, gdp, indicator, parts, sos1, strong
from .heuristic import STEPS, descend, good_point
from .problem import Bounds, SemiSupervised, require_moderate_features
from .refit import Refitter
from .s3vm import S3VM
from .smkm import SMKM

C_GRID = [2.0**power for power in range(-5, 6)]  # Dong et al.'s
K_GRID = np.linspace(1, 20, 10)  # theirs too
KERNEL_C_GRID = [1.0, 8.0, 64.0]  # few, since each comes with five widths
HEURISTIC_STARTS, SEARCH_STARTS = 96, 6
REFIT_SECONDS = 0.2  # that the last convex solve may take, even after the deadline
TIE = 1e-7  # the refitted point is preferred unless it is worse by more than this


def _about_models(problem: SemiSupervised, run: Run) -> bool:
    return problem.big_m is not None or bool(run.techniques.keys() - {"start"})


def plain_heuristic(problem: SemiSupervised, run: Run) -> Attempt:
    if not problem.bounded:
        raise InputError("the heuristic has no M to keep it finite, and the problem is unbounded at this C and K")
    run.say("searching for a good labelling")
    attempt = Attempt.by_method(problem, "heuristic", good_point(problem, run.clock, run.seed, HEURISTIC_STARTS))
    attempt.offer(run.start and problem.point_at(run.start.weights, run.start.bias))
    return attempt


def _starts(problem: S3VM, run: Run) -> Iterator[np.ndarray]:
    """For the search: the best few descents on linear features, or the labels spread along a kernel's neighbours."""
    if not problem.linear:
        yield from graph_scores(problem.gram, problem.data.y, run.clock)
        return
    points = descend(problem, run.clock, np.random.default_rng(run.seed), HEURISTIC_STARTS, STEPS)
    yield from (problem.scores(point.weights) + point.bias for point in itertools.islice(points, SEARCH_STARTS))


def s3vm_heuristic(problem: S3VM, run: Run) -> Attempt:
    """With a kernel the features are many, and a short search is much faster than descents on them."""
    return plain_heuristic(problem, run) if problem.linear else searching.as_heuristic(problem, run, _starts)


class SemiSupervisedFamily(Family):
    def bounds(self, problem: SemiSupervised, run: Run) -> Bounds:
        """Only `strong` rests on an incumbent and is centred; the others use closed-form bounds."""
        return problem.bounds()

    def bounds_around(self, problem: SemiSupervised, point: Point) -> Bounds:
        cutoff = max(problem.objective(point), problem.objective(problem.trivial_point()))
        return problem.bounds(cutoff)

    def bounds_from_json(self, stored: Any) -> Bounds:
        arrays = {name: np.array(stored[name], dtype=float) for name in ("centre", "low", "high")}
        scalars = {"bias": tuple(stored["bias"]), "cutoff": float(stored["cutoff"]), "cap": float(stored["cap"])}
        return Bounds(**{**stored, **arrays, **scalars})

    def _refuse_m(self, problem: SemiSupervised, formulation: Formulation) -> None:
        if problem.big_m is not None and formulation.big_m is None and not formulation.registered:
            takers = ", ".join(name for name, other in self.formulations.items() if other.big_m)
            raise InputError(f"`{formulation.name}` takes no {option('big_m')}; the formulations that do are {takers}")

    def build(self, problem: Any, formulation: Formulation, run: Run) -> Any:
        self._refuse_m(problem, formulation)
        require_dense_model(problem)
        require_moderate_features(problem.features)
        return super().build(problem, formulation, run)

    @property
    def plainest(self) -> Formulation:
        return self.formulation("compact")

    def plain_heuristic(self, problem: SemiSupervised, run: Run) -> Attempt:
        return plain_heuristic(problem, run)

    def choose_formulation(self, problem: SemiSupervised, run: Run) -> Formulation:
        if problem.big_m == "per-row":
            return self.formulation("compact")
        return self.formulation("paper" if problem.big_m or run.relax else "strong")

    def solve_by_model(self, problem: SemiSupervised, run: Run) -> Attempt:
        require_dense_model(problem)
        if run.formulation is not None:
            self._refuse_m(problem, run.formulation)
        if run.start is not None:
            run = replace(run, start=problem.point_at(run.start.weights, run.start.bias))  # for this balance
        rotatable = isinstance(problem, SMKM) or problem.parameters()["norm"] == 2
        if run.formulation is None and rotatable and problem.linear and problem.data.x.shape[1] > len(problem.data):
            return self._solve_in_row_space(problem, run)
        return super().solve_by_model(problem, run)

    def _solve_in_row_space(self, problem: SemiSupervised, run: Run) -> Attempt:
        """Under the 2-norm some optimal w is a combination of the rows, so N coordinates stand for all features."""
        basis = np.linalg.qr(problem.data.x.T)[0]
        start = run.start and replace(run.start, weights=run.start.weights @ basis)
        attempt = super().solve_by_model(problem.on_features(problem.data.x @ basis), replace(run, start=start))
        attempt.problem = problem
        attempt.point = attempt.point and replace(attempt.point, weights=basis @ attempt.point.weights)
        attempt.record["coordinates"] = "the model's w is in an orthonormal basis of the rows"
        return attempt

    def start_for(self, problem: SemiSupervised, run: Run) -> Point | None:
        by_default = run.formulation is not None and run.formulation.registered and run.formulation.encode is not None
        if not (problem.bounded and run.uses("start", by_default)):
            return None
        run.say("searching for a good labelling")
        return good_point(problem, run.clock.share(solve_strong.HEURISTIC_SHARE), run.seed)

    def tuning(self, problem: SemiSupervised, started: bool) -> dict[str, dict[str, Any]]:
        """SCIP's NLP heuristics cost these models far more than they find, and stall on Eq. 22's many rows."""
        return {"scip": {"nlp/disable": True}}

    def doubt(self, problem: SemiSupervised, block: Any) -> str | None:
        return constants.doubt(problem, block)

    def polish(self, problem: SemiSupervised, point: Point, run: Run) -> Point:
        """Fix the labels of the solver's classifier and solve again, so that no tolerance leaks into the answer."""
        shrink = max(1.0, math.sqrt(problem.squared_norm(point.weights))) if isinstance(problem, SMKM) else 1.0
        point = problem.point_at(point.weights / shrink, point.bias)
        if not problem.bounded or run.clock.interrupted:
            return point
        fitted = Refitter(problem)(np.asarray(point.labels), max(run.clock.remaining, REFIT_SECONDS))
        fitted = problem.point_at(fitted.weights, fitted.bias)
        return fitted if problem.objective(fitted) <= problem.objective(point) + TIE else point

    def plain_variables(self, bounds: Bounds) -> frozenset[str]:
        """In a centred model b is the bias at a centre that we derived, and not the classifier's."""
        plain = frozenset({"w", "d", "eta", "xi", "z", "v"})
        return plain if bounds.centre.any() else plain | {"b"}

    def bounds_after_edit(self, problem: SemiSupervised, bounds: Bounds, value: float, touched: frozenset[str]) -> Any:
        """The closed form moves only b, so it survives rows on w and d. Other rows need the whole level set."""
        needed = problem.bounds(value, bounds.centre, any_bias=not touched <= {"w", "d", "v"})
        return needed if math.isfinite(needed.bias[1]) else None

    def loosened(self, bounds: Bounds) -> Bounds:
        reach, bias = 2 * bounds.reach + 1, 2 * max(map(abs, bounds.bias)) + 1
        return Bounds(bounds.centre, 2 * bounds.radius + 1, (-bias, bias), -reach, reach, bounds.source)

    def holds(self, problem: SemiSupervised, block: Any, needed: Bounds) -> bool:
        return constants.holds(problem, block, needed)

    def describe_constants(self, problem: SemiSupervised, block: Any) -> tuple[np.ndarray, str] | None:
        return constants.describe(problem, block)

    def checks(self, problem: SemiSupervised, solution: Solution, reference: Solution) -> Iterator[Check]:
        return constants.checks(problem, built_block(solution.model), solution, reference)


class SMKMFamily(SemiSupervisedFamily):
    def solve_by_default(self, problem: SMKM, run: Run) -> Attempt:
        """A short search, which proves most small problems, and then `strong`."""
        if _about_models(problem, run) or not search_smkm.promising(problem, run):
            return self.solve_by_model(problem, run)
        attempt = search_smkm.search(problem, run.within(search_smkm.SHARE_BY_DEFAULT), search_smkm.BY_DEFAULT)
        if searching.closed(attempt, run):
            return attempt
        other = self.solve_by_model(problem, run)
        other.offer(attempt.point)
        other.raise_bound(attempt.bound)
        return other

    def grid(self, data: Dataset, fixed: Mapping[str, Any]) -> dict[str, list[Any]]:
        sizes = sorted({min(round(k), max(1, int((data.y == 0).sum()))) for k in K_GRID})
        return {**width_grid(data, fixed.get("kernel")), "c": C_GRID, "k": sizes}

    def marks(self, problem: SMKM, point: Point) -> tuple[np.ndarray, str]:
        return problem.unlabelled[np.argsort(problem.margins(point)[1], kind="stable")[: problem.k]], "K worst"


class S3VMFamily(SemiSupervisedFamily):
    def solve_by_default(self, problem: S3VM, run: Run) -> Attempt:
        """The search, unless the request is about the models, or rounding error keeps it from a proof."""
        too_large = problem.linear and len(problem.data) ** 2 > limit("MKM_MAX_CELLS")
        if _about_models(problem, run) or too_large or problem.norm != 2:
            return self.solve_by_model(problem, run)
        attempt = searching.search(problem, run, _starts, searching.DEFAULT_WORK)
        if attempt.cut_short or searching.closed(attempt, run) or run.clock.expired or attempt.method != "search":
            searching.advise(attempt, run, "search")
            return attempt
        other = self.solve_by_model(problem, replace(run, start=attempt.point))
        other.raise_bound(attempt.bound)
        return other

    def grid(self, data: Dataset, fixed: Mapping[str, Any]) -> dict[str, list[Any]]:
        if fixed.get("kernel", "linear") == "linear":
            return {"c1": C_GRID, "c2": C_GRID}
        return {**width_grid(data, fixed.get("kernel")), "c1": KERNEL_C_GRID, "c2": KERNEL_C_GRID}


_bounded = partial(Formulation, decode=parts.decode, rests_on_bounds=True)
_SHARED = [
    _bounded(
        "strong",
        strong.strong,
        encode=strong.encode,
        latex=strong.latex,
        prepare=solve_strong.prepare,
        solve=solve_strong.solve,
        widening={"any_labels": True},
    ),
    _bounded("gdp-bigm", gdp.big_m, encode=gdp.encode, latex=gdp.big_m_latex, big_m="per-row"),
    _bounded("gdp-hull", gdp.hull, encode=gdp.encode, latex=gdp.hull_latex),
    Formulation("sos1", sos1.sos1, parts.decode, sos1.encode, sos1.latex),
    _bounded("indicator", indicator.indicator, encode=indicator.encode, latex=indicator.latex),
]

SEMI_K_MIN = SMKMFamily(
    SMKM,
    [
        _bounded(
            "paper", eq23.paper, encode=eq23.encode, latex=eq23.latex, equation="Eq. 23 of Dong et al.", big_m="global"
        ),
        _bounded(
            "enumerated",
            eq22.enumerated,
            encode=eq23.encode,
            latex=eq22.latex,
            equation="Eq. 22 of Dong et al.",
            big_m="global",
        ),
        _bounded("compact", compact.smkm, encode=compact.smkm_encode, latex=compact.smkm_latex, big_m="per-row"),
        *_SHARED,
    ],
    [Method("search", search_smkm.search, load=search_smkm.load), Method("heuristic", plain_heuristic, proves=False)],
)
SEMI_SVM = S3VMFamily(
    S3VM,
    [
        _bounded(
            "paper", eq21.paper, encode=eq21.encode, latex=eq21.latex, equation="Eq. 21 of Dong et al.", big_m="global"
        ),
        _bounded("compact", compact.s3vm, encode=compact.s3vm_encode, latex=compact.s3vm_latex, big_m="per-row"),
        *_SHARED,
    ],
    [
        Method("search", partial(searching.search, starts=_starts), certifies=True, load=searching.load),
        Method("heuristic", s3vm_heuristic, proves=False),
    ],
)
