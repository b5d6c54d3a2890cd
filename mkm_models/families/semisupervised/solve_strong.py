"""Preparing and solving `strong`, whose bounds rest on a good solution and on a small relaxation."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...core.formulation import Formulation, Model, assemble
from ...core.problem import Point
from ...core.run import Attempt, Run
from ...core.solving.by_model import solve_built
from ...errors import InputError
from ...solvers import solver_named
from ...solvers.base import Stop
from ...standard import Feature
from . import tighten
from .heuristic import alternate, good_point
from .problem import SemiSupervised
from .refit import Refitter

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
TUNED_FOR = "scip"  # with these settings it beats HiGHS on the 1-norm's MILP too
TECHNIQUES = {
    "centre": "centre the data on the unlabelled mean in `strong`",
    "split": "write the squared norm as a sum of separate squares in `strong`",
    "tangents": "write tangents of those squares as rows",
    "threshold": "under a balance, keep the labels in the order of f in `strong`",
    "priorities": "branch first on the points far from the heuristic's boundary (smkm)",
}
HARD_SHARE = 0.25  # SMKM looks hard once C K passes this share of its limit
PROBE_NODES = {"smkm": 3_000, "s3vm": 30_000}  # take about as long as tightening would
HEURISTIC_SHARE, TIGHTEN_SHARE = 0.5, 0.4  # of the time left


def _looks_hard(problem: SemiSupervised) -> bool:
    """The closer SMKM is to being unbounded, the weaker its bounds are, and the more tightening repays."""
    smaller = min(problem.costs @ (problem.data.y > 0), problem.costs @ (problem.data.y < 0))
    return problem.gain is not None and problem.gain > HARD_SHARE * smaller


def _start(problem: SemiSupervised, run: Run) -> Point | None:
    if run.start is not None:
        return problem.relabelled(run.start)  # its labels may be for another balance
    if not (problem.bounded and run.uses("start")):
        return None
    run.say("searching for a good labelling")
    start = good_point(problem, run.clock.share(HEURISTIC_SHARE), run.seed)
    run.trace.note(problem.objective(start))
    return start


def prepare(problem: SemiSupervised, formulation: Formulation, run: Run, start: Point | None = None) -> Model:
    start = start or _start(problem, run) or problem.trivial_point()
    if broken := problem.infeasibility(start):  # its objective would be a false cutoff
        raise InputError(f"the start is not feasible: {broken}")
    centre = problem.features[problem.unlabelled].mean(axis=0) if run.uses("centre") else None
    bounds = problem.bounds(problem.objective(start), centre)
    if run.uses("tighten", _looks_hard(problem)):
        run.say("tightening the bounds")
        bounds = tighten.tighten(problem, bounds, run.clock.share(TIGHTEN_SHARE))
    with run.building():
        near = problem.w_of(start) if run.uses("tangents") else None
        return assemble(
            problem, formulation, bounds, near=near, split=run.uses("split"), threshold=run.uses("threshold")
        )


def _solve_once(
    problem: SemiSupervised, formulation: Formulation, run: Run, start: Point | None, nodes: int | None = None
) -> Attempt:
    model = prepare(problem, formulation, run, start)
    changes: dict[str, Any] = {"tuning": {} if start is None else TUNING}
    if nodes is not None:
        changes["node_limit"] = nodes
    if start is not None and problem.in_ball and run.uses("priorities", problem.by_sign):
        distance = np.abs(problem.margins(start)[1])
        changes["first"] = [d for d, far in zip(model.d.values(), distance > np.median(distance)) if far]
    return solve_built(problem, model, run, start, **({} if run.relax else changes))


def solve(problem: SemiSupervised, formulation: Formulation, run: Run) -> Attempt:
    if run.solver is None and not run.relax:
        run = replace(run, solver=solver_named(TUNED_FOR))
    if run.solver is not None and Feature.INTEGER_QUADRATIC not in run.solver.takes:
        # This refuses before the preparation, not after it.
        run.form_of(assemble(problem, formulation, problem.bounds()))
    start = _start(problem, run)
    if start is not None and not run.relax and run.clock.expired:
        return Attempt.by_method(problem, "heuristic", start)
    # If it is not clear that tightening pays, first give the solver about as long as tightening would take.
    undecided = "tighten" not in run.techniques and not _looks_hard(problem) and tighten.applies(problem)
    probing = (
        undecided
        and run.uses("settings")
        and not run.relax
        and not run.settings.options
        and run.settings.node_limit is None
    )
    first = _solve_once(problem, formulation, run, start, PROBE_NODES[problem.name] if probing else None)
    if not probing or first.result is None or first.result.outcome.stop is not Stop.NODE_LIMIT:
        return first
    start = first.point and alternate(problem, first.point, Refitter(problem), run.clock, set())
    second = _solve_once(problem, formulation, replace(run, techniques={**run.techniques, "tighten": True}), start)
    second.nodes = (second.nodes or 0) + (first.nodes or 0)
    second.raise_bound(first.bound)
    return second
