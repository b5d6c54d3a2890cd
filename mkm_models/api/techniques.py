"""The techniques that the user forces on. Each is used, or refused before any work."""

from dataclasses import replace

import pyomo.environ as pyo

from ..core.attempt import Attempt
from ..core.formulation import Formulation, Model, built_block, origin_of
from ..core.problem import Point, Problem
from ..core.registry import family_of, require_techniques
from ..core.run import COMMON_TECHNIQUES, Run
from ..core.solving import by_switch
from ..core.solving.as_given import solve_model
from ..core.solving.by_model import Staged, build_model, formulation_for, solve_built, start_for
from ..errors import InputError
from ..spelling import option
from ..standard import extract
from ..text import listing
from .starts import Values

TIGHTEN_SHARE = 0.4  # of the time left


def reads(formulation: Formulation, technique: str) -> bool:
    """Whether the formulation's own stages see to this technique."""
    return isinstance(formulation, Staged) and technique in formulation.techniques


def _forced(problem: Problem, run: Run) -> list[str]:
    require_techniques(run.techniques)
    forced = [name for name, is_on in run.techniques.items() if is_on]
    known = COMMON_TECHNIQUES | dict(family_of(problem).extras.techniques)
    for name in forced:
        if name not in known:
            raise InputError(f"{problem.name} has no technique {name}; it has {listing(list(known))}")
    return forced


def _require_reader(problem: Problem, formulation: Formulation, technique: str) -> None:
    if technique == "tighten" or reads(formulation, technique):
        return
    readers = [f"`{name}`" for name, other in family_of(problem).formulations.items() if reads(other, technique)]
    advice = f"; it is for {listing(readers)}" if readers else ""
    raise InputError(f"{option('on', technique)} does nothing to the model `{formulation.name}`{advice}")


def require_for_building(problem: Problem, formulation: Formulation, run: Run) -> None:
    for technique in _forced(problem, run):
        _require_reader(problem, formulation, technique)


def needs_tightening(problem: Problem, run: Run) -> bool:
    """Whether the model is to go through the general `tighten`. Some formulations have a faster way of their own."""
    return run.uses("tighten", False) and not reads(formulation_for(problem, run), "tighten")


def _tightened_model(problem: Problem, run: Run, start: Point | None) -> Model:
    formulation = formulation_for(problem, run)
    model = build_model(problem, formulation, run)
    if start is None or not formulation.exact or problem.infeasibility(start):
        return _tightened(model, None, run)
    return _tightened(model, problem.objective(start), run)


def _tightened(model: Model, cutoff: float | None, run: Run) -> Model:
    from ..tools.big_m.tighten import tightened  # here, since it imports pandas and HiGHS
    from ..tools.work import Work

    block = built_block(model)
    is_lazy = run.separate or (block is not None and origin_of(block).outermost.formulation.separate)
    if is_lazy or not extract(model).discrete:
        cause = "has lazy rows" if is_lazy else "has no binaries, and so no M"
        raise InputError(f"{option('on', 'tighten')} cannot tighten this model, which {cause}")
    if run.terms.certificate or run.terms.checkpoint:
        raise InputError(
            f"with {option('on', 'tighten')} the search is of another model, so it has no certificate or checkpoint; "
            f"{by_switch.NAME} gains nothing from a smaller M"
        )
    return tightened(model, cutoff, Work(run.clock.share(TIGHTEN_SHARE), run.say))


def _good_start(problem: Problem, run: Run) -> Point | None:
    """Its objective is the cutoff. Without one, `tighten` makes a short solve."""
    has_heuristic = "heuristic" in family_of(problem).methods and problem.has_optimum
    return start_for(problem, replace(run, techniques={"start": has_heuristic, **run.techniques}))


def build_tightened(problem: Problem, run: Run) -> Model:
    return _tightened_model(problem, run, _good_start(problem, run))


def solve_tightened(problem: Problem, run: Run) -> Attempt:
    start = _good_start(problem, run)
    return solve_built(problem, _tightened_model(problem, run, start), run, start)


def solve_tightened_copy(model: Model, run: Run, start: Values | None) -> Attempt:
    """The user's model is left as it is, but for the values of its variables."""
    copy = _tightened(model, None, run)
    attempt = solve_model(copy, run, start)
    if attempt.objective is not None:
        for variable, solved in zip(model.component_data_objects(pyo.Var), copy.component_data_objects(pyo.Var)):
            variable.set_value(solved.value, skip_validation=True)
    return attempt


def method_for(problem: Problem, method: str | None, run: Run) -> str | None:
    """The method that was named; or `model`, if only a model can honour one of the techniques."""
    family = family_of(problem)
    for technique in _forced(problem, run):
        has_reader = any(reads(formulation, technique) for formulation in family.formulations.values())
        if technique == "start":
            needs_model = "heuristic" not in family.methods
        else:
            needs_model = has_reader or technique in COMMON_TECHNIQUES
        if not needs_model:
            continue
        if method not in (None, "model"):
            raise InputError(f"{option('on', technique)} is for a model on a solver, not for the method {method}")
        if technique not in ("start", "settings"):
            _require_reader(problem, formulation_for(problem, run), technique)
        method = "model"
    return method
