"""The region that holds an optimum, on which each M and each bound of a variable rests."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...blocks.variables import values
from ...core.constants import UNSAFE_M, Constants, doubt_of_m
from ...core.finding import AGREEMENT, Check
from ...core.formulation import Model, built_block, changed_params, origin_of
from ...core.problem import Point
from ...core.run import Run
from ...core.solution import Solution
from ...limits import ROUNDING
from ...spelling import option
from .bounds import Bounds, closed_form
from .problem import SemiSupervised

TIGHT = 1e-6  # relative; an M this close to what the optimum needs is tight
TAKE_M = ("paper", "enumerated", "compact", "gdp-bigm")  # the formulations with a Param M


def _held_m(problem: SemiSupervised, model: Model) -> np.ndarray:
    """M for each unlabelled point as the model holds it now. With no M, the valid one gives the size of its numbers."""
    origin = origin_of(model)
    if origin.formulation.name in TAKE_M:
        return np.broadcast_to(values(model.M), len(problem.unlabelled))
    return problem.valid_m(origin.bounds.reach)


class Region(Constants[SemiSupervised, Bounds]):
    big_ms = frozenset({"M"})
    shifted = frozenset({"worst.s", "worst.beta", "worst.total"})  # in Eq. 22 and 23 they are about M

    def derive(self, problem: SemiSupervised, run: Run) -> Bounds:
        """Only `strong` rests on an incumbent and is centred; the others use closed-form bounds."""
        return closed_form(problem)

    def around(self, problem: SemiSupervised, point: Point) -> Bounds:
        return closed_form(problem, max(problem.objective(point), problem.objective(problem.trivial_point())))

    def from_json(self, stored: Any) -> Bounds:
        arrays = {name: np.array(stored[name], dtype=float) for name in ("centre", "low", "high")}
        scalars = {"bias": tuple(stored["bias"]), "cutoff": float(stored["cutoff"]), "cap": float(stored["cap"])}
        return Bounds(**{**stored, **arrays, **scalars})

    def describe(self, problem: SemiSupervised, model: Model) -> tuple[np.ndarray, str] | None:
        origin = origin_of(model)
        if origin.formulation.name in TAKE_M:
            how = "given by you; the valid value is" if isinstance(problem.big_m, float) else "derived as"
            valid = problem.valid_m(origin.bounds.reach).max()
            return _held_m(problem, model), f"{how} {problem.m_rule} = {valid:.6g}, since the {origin.bounds.source}"
        if origin.formulation.rests_on_bounds:
            return origin.bounds.reach, f"no single M; these are the bounds on |f_j|, since the {origin.bounds.source}"
        return None

    def doubt(self, problem: SemiSupervised, model: Model) -> str | None:
        origin = origin_of(model)
        if not problem.bounded:
            return f"the problem is unbounded at this C and K, so the answer is an artefact of {option('big_m')}"
        if origin.formulation.rests_on_bounds is None and changed_params(model):
            return super().doubt(problem, model)
        if origin.formulation.rests_on_bounds:
            return doubt_of_m(_held_m(problem, model), problem.valid_m(origin.bounds.reach))
        if np.abs(problem.features).max() >= UNSAFE_M:
            return f"the features are so large that solver tolerances make any bound unsafe; use {option('scale')}"
        return None

    def are_chosen(self, problem: SemiSupervised, model: Model) -> bool:
        return isinstance(problem.big_m, float) or super().are_chosen(problem, model)

    def plain_variables(self, bounds: Bounds) -> frozenset[str]:
        """In a centred model b is the bias at a centre that we derived, and not the classifier's."""
        plain = frozenset({"w", "d", "eta", "xi", "z", "v"})
        return plain if bounds.centre.any() else plain | {"b"}

    def after_edit(
        self, problem: SemiSupervised, bounds: Bounds, value: float, touched: frozenset[str]
    ) -> Bounds | None:
        """The closed form moves only b, so it survives rows on w and d. Other rows need the whole level set."""
        needed = closed_form(problem, value, bounds.centre, any_bias=not touched <= {"w", "d", "v"})
        return replace(needed, any_labels=True) if math.isfinite(needed.bias[1]) else None

    def loosened(self, bounds: Bounds) -> Bounds:
        reach = 2 * bounds.reach + 1
        bias = 2 * max(map(abs, bounds.bias)) + 1
        return Bounds(
            bounds.centre, 2 * bounds.radius + 1, (-bias, bias), -reach, reach, bounds.source, any_labels=True
        )

    def derives_only_m(self, model: Model) -> bool:
        return origin_of(model).formulation.name in TAKE_M and not hasattr(model, "g")

    def holds(self, problem: SemiSupervised, model: Model, needed: Bounds) -> bool:
        origin = origin_of(model)
        if origin.formulation.name == "strong":  # it assumes more than bounds
            return False
        wide_enough = origin.bounds.reach >= needed.reach * (1 - ROUNDING)
        large_enough = _held_m(problem, model) >= problem.valid_m(needed.reach) * (1 - ROUNDING)
        return bool(large_enough.all() and (self.derives_only_m(model) or wide_enough.all()))


def check_m(problem: SemiSupervised, solution: Solution, reference: Solution) -> Iterator[Check]:
    """M against what the best solution needs."""
    model = built_block(solution.model)
    best = reference.objective
    origin = origin_of(model)
    if origin.formulation.name not in TAKE_M or reference.point is None or best is None:
        return
    _, margins = problem.margins(reference.point)
    used = _held_m(problem, model)
    needed = problem.valid_m(np.abs(margins))
    at = int((needed / used).argmax())
    cuts_off = solution.model_bound is not None and solution.model_bound > best + AGREEMENT * max(1, abs(best))
    detail = "M is tight at the optimum" if needed[at] >= used[at] * (1 - TIGHT) else "M is slack at the optimum"
    detail = "M cuts off the optimum" if cuts_off else detail
    yield Check(f"{origin.name}: big-M", not cuts_off, float(used[at]), float(needed[at]), detail)
