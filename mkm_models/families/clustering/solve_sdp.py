"""The semidefinite relaxation of clustering, solved in rounds while violated triangles are added."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.run import Run
from ...solvers import Result, choose
from ...standard import Form
from .formulations import pairs
from .problem import MMC
from .safe_bound import safe_bound
from .scs_weights import Balancer
from .triangle_pool import Pool

# All of these were set by experiment, on thirteen problems of up to 80 points.
SMALL = 40  # points; up to here the bound is brought within ACCURACY of the value, and beyond within LOOSER_ACCURACY
ACCURACY, LOOSER_ACCURACY = 1e-4, 3e-4
PILOT_STEPS, FIRST_STEPS, MOST_STEPS = 100, 40, 1000  # of a first-order solver: in round one, in round two, and ever
GROWTH, GROW_AFTER = 1.35, 6  # of the steps in a round, near the end or after so many rounds
NEAR_VIOLATION, NEAR_CHANGE = 0.05, 0.01  # the end is near once triangles and the value's change are below these
POLISH_STEPS = 60  # quasi-Newton steps on the safe bound
ROWS_A_POINT = 50  # triangles added in a round
MANY_ROWS = 3000  # from here on, triangles fill a factorisation in
LOOSE = 1e-2  # the feasibility that is asked of an iterate; the safe bound needs none
TOLERATED, WORTH_ADDING = 80, 4  # violations of a triangle by an unfinished iterate, in units of the accuracy
EXACT_TOLERATED, EXACT_WORTH_ADDING = 1e-4, 5e-5  # the same after a full solve
CHANGE_WEIGHT = 3  # an unfinished iterate's value may still move by about this many times its last change


@dataclass
class Relaxed:
    """The last round, the best valid bound of any round, and the last matrix M."""

    form: Form
    result: Result
    bound: float | None = None
    m: np.ndarray | None = None
    rounds: int = 0
    converged: bool = False

    def meets(self, upper: float, run: Run) -> bool:
        """Whether the bound proves a labelling optimal, which also pins the relaxation's value between the two."""
        return self.bound is not None and self.bound >= upper - run.settings.target * max(1, upper) and upper < math.inf


def _steps(form: Form, run: Run, balancer: Balancer, iterations: int, state: Any) -> Result:
    tuning: dict[str, Any] = {"max_iters": iterations, "scale": 1.0, "eps_abs": 1e-9}
    if len(form.rows) > MANY_ROWS:
        tuning["linear_solver"] = "cpu_indirect"
    return run.call(form, tuning={"scs": tuning}, scaling=balancer.scaling(form), resume=state, tolerance=LOOSE)


def solve_sdp(problem: MMC, model: Any, run: Run, upper: float, most_rounds: int = 60) -> Relaxed:
    """An interior-point solver does each round in full. A first-order one takes a few steps a round, and resumes."""
    pool, found = Pool(model, problem, patience=most_rounds), None
    accuracy = ACCURACY if problem.size <= SMALL else LOOSER_ACCURACY
    balancer, iterations, value = Balancer(problem), FIRST_STEPS, math.inf
    while True:
        form = run.form_of(model)
        stepwise = choose(form, run.solver).first_order and run.uses("settings") and run.uses("resume")
        if stepwise and found is not None:
            result = _steps(form, run, balancer, iterations, found.result.outcome.state)
        else:
            pilot = {"max_iters": PILOT_STEPS} if stepwise else {"eps_abs": 1e-5, "eps_rel": 1e-5}
            result = run.call(form, tuning={"scs": pilot}, tolerance=LOOSE)
        outcome, found = result.outcome, found or Relaxed(form, result)
        if outcome.x is None or not outcome.cone_duals or result.status in ("infeasible", "unbounded"):
            return found
        form.load(outcome.x)
        found.form, found.result, found.m, found.rounds = form, result, pairs.matrix(model), found.rounds + 1
        change, value = abs(form.value(outcome.x) - value), form.value(outcome.x)
        worst = pool.worst(found.m)
        near_the_end = worst < NEAR_VIOLATION and change < NEAR_CHANGE * abs(value)
        last_round = found.rounds == most_rounds
        polish = POLISH_STEPS if near_the_end or last_round or not stepwise else 0
        found.bound = max(safe_bound(problem, form, outcome, polish), found.bound or 0.0)
        run.trace.note(bound=found.bound)
        balancer.follow(form, outcome, found.bound, upper)
        if stepwise:
            error = max(abs(value - found.bound), CHANGE_WEIGHT * change)
            tolerated, worth_adding = TOLERATED * accuracy, WORTH_ADDING * accuracy
        else:
            error, tolerated, worth_adding = abs(value - found.bound), EXACT_TOLERATED, EXACT_WORTH_ADDING
        settled = error <= accuracy * max(abs(value), 1e-3) and worst < tolerated
        found.converged = settled or found.meets(upper, run)
        if found.converged or run.clock.expired or last_round:
            return found
        added = pool.update(found.m, ROWS_A_POINT * problem.size, worth_adding, run.uses("resume"))
        if not added and not stepwise:
            return found
        if near_the_end or found.rounds > GROW_AFTER:
            iterations = min(int(iterations * GROWTH), MOST_STEPS)
