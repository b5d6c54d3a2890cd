"""The routes for SMKM and the S3VM."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import solvers
from ..data import from_arrays
from ..errors import InputError
from ..formulations import Formulation, Origin, assemble, formulation_named
from ..formulations.semi import big_m
from ..problems import SMKM, Point, SemiSupervised
from ..problems.refit import Refitter
from ..problems.semi import UNSAFE_M
from ..standard import Form
from . import tighten
from .run import Attempt, Run
from .starts import alternate, good_point

# These trees have many cheap nodes and start from an optimum, so any further work at a node does not repay.
LEAN_SCIP = {
    "heuristics/emphasis": "off",
    "separating/emphasis": "off",
    "presolving/emphasis": "off",
    "conflict/enable": False,
    "nlp/disable": True,
    "propagating/maxrounds": 0,
    "propagating/maxroundsroot": 0,
    "branching/pscost/priority": 100_000,
    "lp/presolving": False,
}
TUNING: dict[str, dict[str, Any]] = {"scip": LEAN_SCIP, "gurobi": {"Heuristics": 0.0}}
_NODE_LIMITS = {"scip": "limits/nodes", "gurobi": "NodeLimit"}


def doubts(origin: Origin) -> tuple[bool, list[str]]:
    """Whether the model's bound can be trusted, and what the user should know about its M."""
    problem, formulation = origin.problem, origin.formulation
    if not isinstance(problem, SemiSupervised):
        return True, []
    if not problem.bounded:
        return False, ["the problem is unbounded at this C and K, so the answer is an artefact of --big-m"]
    valid = problem.valid_m(origin.bounds)
    used = big_m(problem, origin.bounds, formulation.big_m) if formulation.big_m else valid
    if (used < valid * (1 - 1e-12)).any():
        return False, [
            f"M = {used.max():.6g} is below the valid value {valid.max():.6g}: it may cut off the optimum, so the "
            "solver's bound proves nothing"
        ]
    if used.max() >= UNSAFE_M and formulation.name != "sos1":
        advice = f"the valid M is {valid.max():.6g}" if valid.max() < UNSAFE_M else "scale the data with --scale"
        return False, [f"M = {used.max():.6g} is so large that solver tolerances make any bound unsafe; {advice}"]
    return True, []


def _looks_hard(problem: SemiSupervised) -> bool:
    """The closer SMKM is to being unbounded, the weaker its bounds are, and the more tightening repays."""
    smaller = min((problem.y > 0).sum(), (problem.y < 0).sum())
    return isinstance(problem, SMKM) and problem.c * problem.k > 0.25 * smaller


def prepare(problem: SemiSupervised, formulation: Formulation, run: Run, start: Point | None = None) -> Any:
    """Only `strong` rests on an incumbent and is centred; the others use closed-form bounds on the data as given."""
    if formulation.name != "strong":
        with run.building():
            return assemble(problem, formulation, problem.bounds())
    if start is None:
        start = good_point(problem, run.clock.share(0.5), run.seed) if run.uses("start") else problem.trivial_point()
    if broken := problem.infeasibility(start):  # its objective would be a false cutoff
        raise InputError(f"the start is not feasible: {broken}")
    bounds = problem.bounds(problem.objective(start), centred=run.uses("centre"))
    if run.uses("tighten", _looks_hard(problem)):
        run.say("tightening the bounds")
        bounds = tighten.tighten(problem, bounds, run.clock.share(0.4))
    with run.building():
        near = start.weights if run.uses("tangents") else None
        switches = {name: run.uses(name) for name in ("split", "threshold")}
        return assemble(problem, formulation, bounds, near=near, **switches)


def interpret(problem: SemiSupervised, form: Form, result: solvers.Result, run: Run) -> Attempt:
    """Fix the labels of the solver's classifier and solve again, so that no tolerance leaks into the answer."""
    origin, attempt = form.model.origin, Attempt.of(form, result)
    trusted, warnings = doubts(origin)
    attempt.warnings += warnings
    attempt.bound = result.bound if trusted else None
    if result.x is not None:
        raw = origin.formulation.decode(form.model)
        shrink = max(1.0, float(np.linalg.norm(raw.weights))) if isinstance(problem, SMKM) else 1.0
        found = [problem.point_at(raw.weights / shrink, raw.bias)]
        if problem.bounded and not run.clock.interrupted:
            fitted = Refitter(problem)(np.asarray(found[0].labels), max(run.clock.remaining, 0.2))
            found.insert(0, problem.point_at(fitted.weights, fitted.bias))
        attempt.point = min(found, key=lambda point: problem.objective(point) - 1e-7 * (point is found[0]))
    return attempt


def _search(problem: SemiSupervised, model: Any, run: Run, start: Point | None, nodes: int | None = None) -> Attempt:
    form, formulation = run.form_of(model), model.origin.formulation
    # SCIP's NLP heuristics cost these models far more than they find, and stall on Eq. 22's many rows.
    changes: dict[str, Any] = {} if run.relax else {"tuning": {"scip": {"nlp/disable": True}}}
    if start is not None and formulation.encode and not run.relax:
        formulation.encode(model, start)
        changes["start"] = form.point()
    if formulation.name == "strong" and not run.relax:
        name = solvers.choose(form, run.solver).name
        tuning = dict(TUNING.get(name, {}) if start is not None else {})
        changes["tuning"] = {name: tuning | ({_NODE_LIMITS[name]: nodes} if nodes and name in _NODE_LIMITS else {})}
        if start is not None and isinstance(problem, SMKM) and run.uses("priorities", not problem.balanced):
            distance = np.abs(problem.margins(start)[1])
            changes["priorities"] = np.zeros(form.size)
            changes["priorities"][[form.column[id(d)] for d in model.d.values()]] = distance > np.median(distance)
    attempt = interpret(problem, form, run.call(form, **changes), run)
    if (
        start is not None
        and not run.relax
        and (attempt.point is None or problem.objective(start) < problem.objective(attempt.point) - 1e-7)
    ):
        attempt.point = start
    return attempt


def heuristic(problem: SemiSupervised, run: Run) -> Attempt:
    if not problem.bounded:
        raise InputError("--heuristic has no M to keep it finite, and the problem is unbounded at this C and K")
    run.say("searching for a good labelling")
    point = good_point(problem, run.clock, run.seed, starts=96)
    return Attempt("heuristic", "builtin", point)


def _in_row_space(problem: SemiSupervised, run: Run, start: Point | None) -> Attempt:
    """Under the 2-norm some optimal w is a combination of the rows, so N coordinates can stand for many features."""
    basis = np.linalg.qr(problem.data.x.T)[0]
    narrow = replace(problem, data=from_arrays(problem.data.x @ basis, problem.data.y))
    attempt = route(narrow, None, run, start and replace(start, weights=start.weights @ basis))
    attempt.point = attempt.point and replace(attempt.point, weights=basis @ attempt.point.weights)
    attempt.record["coordinates"] = "the model's w is in an orthonormal basis of the rows"
    return attempt


def route(problem: SemiSupervised, name: str | Formulation | None, run: Run, start: Point | None = None) -> Attempt:
    if name is None and problem.data.x.shape[1] > len(problem.data) and getattr(problem, "norm", 2) == 2:
        return _in_row_space(problem, run, start)
    if name is None:
        name = "compact" if problem.big_m == "per-row" else "paper" if problem.big_m or run.relax else "strong"
    formulation = formulation_named(problem.name, name)
    strong = formulation.name == "strong"
    if strong and run.solver is None and not run.relax:
        run.solver = "scip"  # tuned, it beats HiGHS on the 1-norm's MILP too
    if run.solver not in (None, "scip", "gurobi"):  # refuse before the preparation, not after it
        run.form_of(assemble(problem, formulation, problem.bounds()))
    if start is not None:
        start = problem.point_at(start.weights, start.bias)  # its labels may be for another balance
    elif problem.bounded and run.uses("start", strong):
        run.say("searching for a good labelling")
        start = good_point(problem, run.clock.share(0.5), run.seed)
    # If it is not clear that tightening pays, first give the solver about as long as tightening would take.
    undecided = strong and "tighten" not in run.techniques and not _looks_hard(problem) and tighten.applies(problem)
    probing = undecided and run.uses("settings") and not run.relax and not run.settings.options
    nodes = (3_000 if isinstance(problem, SMKM) else 30_000) if probing else None
    first = _search(problem, prepare(problem, formulation, run, start), run, start, nodes)
    if not probing or first.result is None or first.result.outcome.message not in ("nodelimit", "node_limit"):
        return first
    run.techniques = {**run.techniques, "tighten": True}
    start = first.point and alternate(problem, first.point, Refitter(problem), run.clock, set())
    second = _search(problem, prepare(problem, formulation, run, start), run, start)
    assert second.result is not None
    second.result.outcome.nodes = (second.result.outcome.nodes or 0) + (first.result.outcome.nodes or 0)
    second.bound = max((bound for bound in (first.bound, second.bound) if bound is not None), default=None)
    return second
