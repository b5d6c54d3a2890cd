"""Preparing and solving `strong`, whose bounds rest on a good solution.

1. A heuristic finds a start. No optimum is worse, which bounds w and b.
2. If the problem looks hard, a small relaxation narrows the range of b.
3. The solver gets the model, with that start and with settings for a tree of cheap nodes.

If it is not clear that step 2 repays, the solver first has about as long as that step would take. Only if it does not
finish is the model tightened and solved again.
"""

from dataclasses import replace

import numpy as np

from ... import solvers
from ...core.attempt import Attempt, SolverAttempt
from ...core.family import SolverOptions
from ...core.formulation import Formulation, Model, assemble
from ...core.problem import Point
from ...core.run import Run
from ...core.solving.by_model import solve_built
from ...errors import InputError
from ...solvers.base import Stop
from ...standard import Feature
from . import tighten
from .bounds import closed_form
from .heuristic import alternate, good_point
from .problem import SemiSupervised
from .refit import Refitter

TECHNIQUES = {
    "centre": "centre the data on the unlabelled mean in `strong`",
    "split": "write the squared norm as a sum of separate squares in `strong`",
    "tangents": "write tangents of those squares as rows",
    "threshold": "under a balance, keep the labels in the order of f in `strong`",
    "priorities": "branch first on the points far from the heuristic's boundary in `strong`",
}
# These trees have many cheap nodes and start from an optimum, so any further work at a node does not repay.
TUNING: SolverOptions = {
    "scip": {
        "heuristics/emphasis": "off",
        "separating/emphasis": "off",
        "presolving/emphasis": "off",
        "conflict/enable": False,
        "nlp/disable": True,
        "propagating/maxrounds": 0,
        "propagating/maxroundsroot": 0,
        "branching/pscost/priority": 100_000,
        "lp/presolving": False,
    },
    "gurobi": {"Heuristics": 0.0},
}
TUNED_FOR = "scip"  # with these settings it beats HiGHS on the 1-norm's MILP too
HARD_SHARE = 0.25  # SMKM looks hard once C K passes this share of its limit
PROBE_NODES = {"smkm": 3_000, "s3vm": 30_000}  # take about as long as tightening would
HEURISTIC_SHARE = 0.5  # of the time left
TIGHTEN_SHARE = 0.4  # of the time left


def solve(problem: SemiSupervised, formulation: Formulation, run: Run) -> Attempt:
    if run.solver is None and not run.relax:
        run = replace(run, solver=solvers.solver_named(TUNED_FOR))
    _require_able_solver(problem, formulation, run)
    start = _start(problem, run)
    if run.relax:
        return solve_built(problem, _model_around(start, problem, formulation, run), run, start)
    if start is not None and run.clock.expired:
        return Attempt.by_method(problem, "heuristic", start)
    if _should_probe(problem, run):
        return _probe_then_tighten(start, problem, formulation, run)
    return _solve_from(start, problem, formulation, run)


def prepare(problem: SemiSupervised, formulation: Formulation, run: Run) -> Model:
    return _model_around(_start(problem, run), problem, formulation, run)


def _require_able_solver(problem: SemiSupervised, formulation: Formulation, run: Run) -> None:
    """A solver that cannot take the model is refused before the preparation, on a model that needs none."""
    if run.solver is not None and Feature.INTEGER_QUADRATIC not in run.solver.takes:
        run.form_of(assemble(problem, formulation, closed_form(problem)))


def _start(problem: SemiSupervised, run: Run) -> Point | None:
    if run.start is not None:
        return problem.relabelled(run.start)  # its labels may be for another balance
    if not problem.bounded or not run.uses("start"):
        return None
    run.say("searching for a good labelling")
    start = good_point(problem, run.clock.share(HEURISTIC_SHARE), run.seed)
    run.trace.note(problem.objective(start))
    return start


def _looks_hard(problem: SemiSupervised) -> bool:
    """The closer SMKM is to being unbounded, the weaker its bounds are, and the more tightening repays."""
    cost_of_positives = problem.costs @ (problem.data.y > 0)
    cost_of_negatives = problem.costs @ (problem.data.y < 0)
    return problem.gain is not None and problem.gain > HARD_SHARE * min(cost_of_positives, cost_of_negatives)


def _model_around(start: Point | None, problem: SemiSupervised, formulation: Formulation, run: Run) -> Model:
    """The model of all points that are no worse than the start, or than the best point with w = 0."""
    incumbent = start or problem.trivial_point()
    broken = problem.infeasibility(incumbent)
    if broken:  # its objective would be a false cutoff
        raise InputError(f"the start is not feasible: {broken}")
    centre = problem.features[problem.unlabelled].mean(axis=0) if run.uses("centre") else None
    bounds = closed_form(problem, problem.objective(incumbent), centre)
    if run.uses("tighten", _looks_hard(problem)):
        run.say("tightening the bounds")
        bounds = tighten.tighten(problem, bounds, run.clock.share(TIGHTEN_SHARE))
    near = problem.w_of(incumbent) if run.uses("tangents") else None
    with run.building():
        return assemble(
            problem, formulation, bounds, near=near, split=run.uses("split"), threshold=run.uses("threshold")
        )


def _solve_from(start: Point | None, problem: SemiSupervised, formulation: Formulation, run: Run) -> SolverAttempt:
    model = _model_around(start, problem, formulation, run)
    if start is None:
        return solve_built(problem, model, run, None, tuning={})
    branch_first = []
    if run.uses("priorities", problem.in_ball and problem.by_sign):
        _, margins = problem.margins(start)
        is_far = np.abs(margins) > np.median(np.abs(margins))
        branch_first = [label for label, far in zip(model.d.values(), is_far) if far]
    return solve_built(problem, model, run, start, tuning=TUNING, first=branch_first)


def _should_probe(problem: SemiSupervised, run: Run) -> bool:
    """Only if nothing has decided on tightening, and the solver's settings are ours to choose."""
    is_undecided = "tighten" not in run.techniques and not _looks_hard(problem) and tighten.applies(problem)
    settings_are_ours = run.uses("settings") and not run.settings.options and run.settings.node_limit is None
    return is_undecided and settings_are_ours and run.solver is not None and run.solver.limits_nodes


def _probe_then_tighten(start: Point | None, problem: SemiSupervised, formulation: Formulation, run: Run) -> Attempt:
    brief = replace(run, settings=replace(run.settings, node_limit=PROBE_NODES[problem.name]))
    probe = _solve_from(start, problem, formulation, brief)
    if probe.result.outcome.stop is not Stop.NODE_LIMIT:
        return probe
    if probe.point is not None:
        start = alternate(problem, probe.point, Refitter(problem), run.clock, set())
    tightening = replace(run, techniques={**run.techniques, "tighten": True})
    attempt = _solve_from(start, problem, formulation, tightening)
    attempt.nodes = (attempt.nodes or 0) + (probe.nodes or 0)
    attempt.raise_bound(probe.bound)
    return attempt
