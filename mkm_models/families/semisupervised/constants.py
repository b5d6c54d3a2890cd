"""Whether the M that a model holds can be trusted, where it comes from, and how it stands to a solution."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyomo.environ as pyo

from ...core.finding import AGREEMENT, Check
from ...core.formulation import origin_of
from ...core.solution import Solution
from ...core.variables import values
from ...limits import ROUNDING
from ...spelling import option
from .. import big_m
from .problem import Bounds, SemiSupervised
from .smkm import SMKM

TIGHT = 1e-6  # relative; an M this close to what the optimum needs is tight


def held_m(problem: SemiSupervised, block: Any) -> np.ndarray:
    """M for each unlabelled point as the model holds it now. With no M, the valid one gives the size of its numbers."""
    origin = origin_of(block)
    if origin.formulation.big_m:
        return np.broadcast_to(values(block.M), len(problem.unlabelled))
    return problem.valid_m(origin.bounds)


def doubt(problem: SemiSupervised, block: Any) -> str | None:
    origin = origin_of(block)
    if not problem.bounded:
        return f"the problem is unbounded at this C and K, so the answer is an artefact of {option('big_m')}"
    if not origin.formulation.rests_on_bounds:
        large = np.abs(problem.features).max() >= big_m.UNSAFE
        return (
            f"the features are so large that solver tolerances make any bound unsafe; use {option('scale')}"
            if large
            else None
        )
    return big_m.doubt(held_m(problem, block), problem.valid_m(origin.bounds))


def holds(problem: SemiSupervised, block: Any, needed: Bounds) -> bool:
    origin = origin_of(block)
    if origin.formulation.widening:  # it assumes more than bounds
        return False
    wide_enough = origin.bounds.reach >= needed.reach * (1 - ROUNDING)
    large_enough = held_m(problem, block) >= problem.valid_m(needed) * (1 - ROUNDING)
    only_m = origin.formulation.big_m and not hasattr(block, "g")
    return bool(large_enough.all() and (only_m or wide_enough.all()))


def describe(problem: SemiSupervised, block: Any) -> tuple[np.ndarray, str] | None:
    origin = origin_of(block)
    if origin.formulation.big_m:
        rule = "2 max |f_j|" if isinstance(problem, SMKM) else "1 + max |f_j|"
        how = "given by you; the valid value is" if isinstance(problem.big_m, float) else "derived as"
        valid = problem.valid_m(origin.bounds).max()
        return held_m(problem, block), f"{how} {rule} = {valid:.6g}, since the {origin.bounds.source}"
    if origin.formulation.rests_on_bounds:
        return origin.bounds.reach, f"no single M; these are the bounds on |f_j|, since the {origin.bounds.source}"
    return None


def checks(problem: SemiSupervised, block: Any, solution: Solution, reference: Solution) -> Iterator[Check]:
    """M against what the best solution needs; and for SMKM, the constant that Eq. 23 carries."""
    origin, best = origin_of(block), reference.objective
    if not origin.formulation.big_m or reference.point is None or best is None:
        return
    size, used = np.abs(problem.margins(reference.point)[1]), held_m(problem, block)
    needed = problem.valid_m(replace(origin.bounds, low=-size, high=size))
    at = int((needed / used).argmax())
    cuts_off = solution.model_bound is not None and solution.model_bound > best + AGREEMENT * max(1, abs(best))
    detail = "M is tight at the optimum" if needed[at] >= used[at] * (1 - TIGHT) else "M is slack at the optimum"
    detail = "M cuts off the optimum" if cuts_off else detail
    yield Check(f"{origin.name}: big-M", not cuts_off, float(used[at]), float(needed[at]), detail)
    lifted_by_m = isinstance(problem, SMKM) and not block.M.is_indexed() and hasattr(block.worst, "u")
    if lifted_by_m and solution.status == "optimal" and solution.objective is not None:
        value = pyo.value(sum(block.eta.values()) + block.C * block.worst.total)
        expected = solution.objective + pyo.value(block.C * block.K * block.M)
        close = abs(value - expected) <= AGREEMENT * max(1, abs(solution.objective))
        yield Check("Eq. 23 as printed is ours + C K M", close, value, expected, f"M = {block.M.value:.6g}")
