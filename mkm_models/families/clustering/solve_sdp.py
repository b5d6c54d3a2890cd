"""The semidefinite relaxation of clustering, solved in rounds while violated triangles are added.

Every round's multipliers give a valid bound, however inexact they are: see `safe_bound.py`.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...core.formulation import Model
from ...core.run import Run
from ...solvers import Result, choose
from ...standard import Form
from .formulations import pairs
from .problem import MMC
from .safe_bound import safe_bound
from .scs_weights import Balancer
from .triangle_pool import Pool

# All of these were set by experiment, on thirteen problems of up to 80 points.
MOST_ROUNDS = 60
ROWS_A_POINT = 50  # triangles added in a round
POLISH_STEPS = 60  # quasi-Newton steps on the safe bound
LOOSE = 1e-2  # the feasibility that is asked of an iterate; the safe bound needs none

# How near the bound must come to the relaxation's value.
ACCURACY = 1e-4
SMALL = 40  # points, beyond which the next will do
LOOSER_ACCURACY = 3e-4
LEAST_VALUE = 1e-3  # that the accuracy is relative to

# A first-order solver takes a few steps in each round.
PILOT_STEPS = 100  # in the first round
FIRST_STEPS = 40  # in the second
MOST_STEPS = 1000
GROWTH = 1.35  # of the steps from round to round, near the end
GROW_AFTER = 6  # rounds, from which they grow in any case
NEAR_VIOLATION = 0.05  # the end is near once no triangle is violated by more,
NEAR_CHANGE = 0.01  # and the value changes by less than this share
CHANGE_WEIGHT = 3  # an unfinished iterate's value may still move by about this many times its last change
MANY_ROWS = 3000  # from here on, triangles fill a factorisation in
STEP_SETTINGS = {"scale": 1.0, "eps_abs": 1e-9}  # SCS keeps our weights, and takes all its steps
FULL_SETTINGS = {"eps_abs": 1e-5, "eps_rel": 1e-5}  # if it must solve each round in full

# The violations of a triangle that are tolerated at the end, and that make it worth adding.
TOLERATED = 80  # at an unfinished iterate, in units of the accuracy
WORTH_ADDING = 4
EXACT_TOLERATED = 1e-4  # after a full solve
EXACT_WORTH_ADDING = 5e-5


@dataclass
class Relaxed:
    """The last round, the best valid bound of any round, and the last matrix M."""

    form: Form
    result: Result
    bound: float | None = None
    m: np.ndarray | None = None
    rounds: int = 0
    converged: bool = False
    obstacle: str | None = None  # why the solver refused a later round

    def meets(self, upper: float, run: Run) -> bool:
        """Whether the bound proves a labelling optimal, which also pins the relaxation's value between the two."""
        if self.bound is None or math.isinf(upper):
            return False
        return self.bound >= upper - run.settings.target * max(1, upper)


def _resume(form: Form, run: Run, balancer: Balancer, steps: int, last: Result) -> Result:
    """So many more steps of SCS, from where the last round ended."""
    tuning: dict[str, object] = {"max_iters": steps, **STEP_SETTINGS}
    if len(form.rows) > MANY_ROWS:
        tuning["linear_solver"] = "cpu_indirect"
    scaling = balancer.scaling(form)
    return run.call(form, tuning={"scs": tuning}, scaling=scaling, resume=last.outcome.state, tolerance=LOOSE)


def solve_sdp(problem: MMC, model: Model, run: Run, upper: float, most_rounds: int = MOST_ROUNDS) -> Relaxed:
    """An interior-point solver does each round in full. A first-order one takes a few steps a round, and resumes."""
    pool = Pool(model, problem, patience=most_rounds)
    balancer = Balancer(problem)
    accuracy = ACCURACY if problem.size <= SMALL else LOOSER_ACCURACY
    steps = FIRST_STEPS
    value = math.inf
    found: Relaxed | None = None
    while True:
        form = run.form_of(model)
        stepwise = choose(form, run.solver).first_order and run.uses("settings") and run.uses("resume")
        if stepwise and found is not None:
            result = _resume(form, run, balancer, steps, found.result)
        else:
            tuning = {"max_iters": PILOT_STEPS} if stepwise else FULL_SETTINGS
            result = run.call(form, tuning={"scs": tuning}, tolerance=LOOSE)
        outcome = result.outcome
        found = found or Relaxed(form, result)
        if outcome.x is None or not outcome.cone_duals or result.status in ("infeasible", "unbounded"):
            return found

        form.load(outcome.x)
        found.form = form
        found.result = result
        found.m = pairs.matrix(model)
        found.rounds += 1
        last_value = value
        value = form.value(outcome.x)
        change = abs(value - last_value)
        violation = pool.worst(found.m)

        is_near_the_end = violation < NEAR_VIOLATION and change < NEAR_CHANGE * abs(value)
        is_last = found.rounds == most_rounds
        polish = POLISH_STEPS if is_near_the_end or is_last or not stepwise else 0
        found.bound = max(safe_bound(problem, form, outcome, polish), found.bound or 0.0)
        run.trace.note(bound=found.bound)
        balancer.follow(form, outcome, found.bound, upper)

        error = abs(value - found.bound)
        if stepwise:
            error = max(error, CHANGE_WEIGHT * change)
        tolerated = TOLERATED * accuracy if stepwise else EXACT_TOLERATED
        is_settled = error <= accuracy * max(abs(value), LEAST_VALUE) and violation < tolerated
        found.converged = is_settled or found.meets(upper, run)
        if found.converged or run.clock.expired or is_last:
            return found

        worth_adding = WORTH_ADDING * accuracy if stepwise else EXACT_WORTH_ADDING
        added = pool.update(found.m, ROWS_A_POINT * problem.size, worth_adding, run.uses("resume"))
        if not added and not stepwise:
            return found
        if is_near_the_end or found.rounds > GROW_AFTER:
            steps = min(int(steps * GROWTH), MOST_STEPS)
