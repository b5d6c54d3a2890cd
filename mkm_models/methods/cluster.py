"""The routes for maximum margin clustering."""

import math
from typing import Any

import numpy as np

from .. import solvers
from ..errors import InputError
from ..formulations import Formulation, assemble, formulation_named, pairs
from ..formulations.table import check_size
from ..limits import require
from ..problems import MMC, Point
from ..standard import Form
from .cutting_planes import solve_cuts
from .rounding import Search, plain_rounding, repair
from .run import Attempt, Run
from .semidefinite import Relaxed, solve_sdp

EXACT_UP_TO = 20  # free points; `compact` then takes SCIP a second or two
# (points, rounds): on more points the last digits take minutes and only refine the gap, so the default stops.
BRIEF = {"sdp": (100, 8), "cuts": (40, 30)}
TUNING = {
    "scip": {"heuristics/emphasis": "off", "conflict/enable": False, "nlp/disable": True, "separating/maxrounds": 1}
}


def _searched(problem: MMC, run: Run, start: Point | None = None) -> Search:
    run.say("searching for a good clustering")
    search = Search(problem, run.clock.share(0.3), run.seed)
    if start is not None:
        search.offer(repair(problem, np.asarray(start.labels, dtype=float)))
    search.explore()
    search.clock = run.clock
    return search


def _check_size(problem: MMC, formulation: Formulation, everything: bool) -> None:
    """Refuse at once, before the search for a labelling."""
    if formulation.name in ("triangle", "sdp", "cuts"):
        what = f"`{formulation.name}` would have a matrix of order {{}}"
        require("MKM_MAX_PSD", problem.size, what, "Use --heuristic, or a sample of the rows")
        if everything:
            pairs.all_triangles(problem)
    check_size(problem, formulation)


def _exact_model(problem: MMC, formulation: Formulation, run: Run, upper: float, lazy: bool) -> Any:
    if math.isinf(upper):
        raise InputError("no clustering with a hard margin was found, so no valid M can be derived; use a finite --c")
    with run.building():
        few = lazy and formulation.name == "triangle" and not {"L1", "L2"} & set(problem.without)
        return assemble(
            problem, formulation, upper, **({"triangles": pairs.reference_triangles(problem)} if few else {})
        )


def prepare(problem: MMC, formulation: Formulation, run: Run) -> Any:
    """The whole model, with all its triangles. For `cuts` that is the final LP, so a solver runs."""
    _check_size(problem, formulation, everything=True)
    if formulation.exact:
        return _exact_model(problem, formulation, run, _searched(problem, run).objective, lazy=False)
    if formulation.name != "cuts":
        return assemble(problem, formulation)
    model = assemble(problem, formulation, **({"triangles": []} if problem.triangles == "lazy" else {}))
    solve_cuts(problem, model, run, math.inf)
    rows = ((triangle, *pairs.row_of(model, triangle)) for triangle in pairs.all_triangles(problem))
    pairs.add_triangles(model, [triangle for triangle, family, index in rows if index not in family])
    return model


def interpret(problem: MMC, form: Form, result: solvers.Result, run: Run) -> Attempt:
    attempt = Attempt.of(form, result)
    attempt.bound = result.bound
    if result.x is not None:
        labels = np.asarray(form.model.origin.formulation.decode(form.model).labels)
        attempt.point = problem.oriented(problem.point_with(repair(problem, labels.astype(float))))
    return attempt


def _best(problem: MMC, search: Search) -> Point | None:
    return None if math.isinf(search.objective) else problem.oriented(search.best)


def heuristic(problem: MMC, run: Run) -> Attempt:
    search = Search(problem, run.clock, run.seed)
    run.say("searching for a good clustering")
    search.explore()
    return Attempt("heuristic", "builtin", problem.oriented(search.best))


def _exact(problem: MMC, formulation: Formulation, run: Run, start: Point | None) -> Attempt:
    search = _searched(problem, run, start)
    model = _exact_model(problem, formulation, run, search.objective, problem.triangles == "lazy" and not run.relax)
    form, changes = run.form_of(model), dict[str, Any]()
    if formulation.encode and run.uses("start") and not run.relax:
        formulation.encode(model, search.best)
        changes = {"start": form.point(), "tuning": TUNING}
    attempt = interpret(problem, form, run.call(form, **changes), run)
    if attempt.point is not None:
        search.offer(np.asarray(attempt.point.labels))
    attempt.point = _best(problem, search)
    return attempt


def _relaxed(problem: MMC, formulation: Formulation, run: Run, start: Point | None, brief: bool) -> Attempt:
    with run.building():
        model = assemble(problem, formulation, **({"triangles": []} if problem.triangles == "lazy" else {}))
    run.form_of(model)
    search = _searched(problem, run, start) if problem.rounding == "best" else None
    upper = math.inf if search is None else search.objective
    loop = solve_sdp if formulation.name == "sdp" else solve_cuts
    whole, run.clock = run.clock, run.clock.share(0.9)  # keep some time for rounding
    found: Relaxed = loop(problem, model, run, upper, *[BRIEF[formulation.name][1]] * brief)
    stopped, run.clock = run.clock.expired, whole
    attempt = Attempt.of(found.form, found.result)
    attempt.bound = found.bound
    attempt.record = {"rounds": found.rounds, "triangles": len(model.L1) + len(model.L2), "converged": found.converged}
    if found.bound is not None:
        attempt.warnings = []  # a loose round's complaints do not concern the safe bound
    if not found.converged and not attempt.verdict:
        cause = "was stopped" if stopped else "did not converge"
        cause = "was cut short, as no formulation was named" if brief and not stopped else cause
        attempt.warnings.append(f"the relaxation {cause}: the bound is valid, but may lie below the relaxation's value")
    if search is None:
        attempt.point = None if found.m is None else problem.oriented(plain_rounding(problem, found.m))
        return attempt
    if found.m is not None and (found.bound or 0) < upper - run.settings.target * max(1, upper):
        run.say("rounding")
        search.explore(found.m)
    attempt.point = _best(problem, search)
    return attempt


def route(problem: MMC, name: str | Formulation | None, run: Run, start: Point | None = None) -> Attempt:
    unnamed = name is None
    if name is None:
        small = int((problem.data.y == 0).sum()) <= EXACT_UP_TO and problem.rounding == "best"
        if run.relax or (small and run.solver in (None, "scip", "gurobi")):
            name = "compact"
        else:
            name = "sdp" if run.solver in (None, "scs", "clarabel") else "cuts"
    formulation = formulation_named("mmc", name)
    _check_size(problem, formulation, problem.triangles == "all" or (run.relax and formulation.exact))
    if formulation.name in ("sdp", "cuts"):
        return _relaxed(problem, formulation, run, start, unnamed and problem.size > BRIEF[formulation.name][0])
    return _exact(problem, formulation, run, start)
