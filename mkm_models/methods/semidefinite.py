"""The semidefinite relaxation of clustering, solved in rounds while violated triangles are added."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import solvers
from ..formulations import pairs
from ..problems import MMC
from ..standard import Form
from .balancing import Balancer
from .run import Run
from .safe_bound import safe_bound
from .triangles import Pool


@dataclass
class Relaxed:
    """The last round, the best valid bound of any round, and the last matrix M."""

    form: Form
    result: solvers.Result
    bound: float | None = None
    m: np.ndarray | None = None
    rounds: int = 0
    converged: bool = False

    def meets(self, upper: float, run: Run) -> bool:
        """Whether the bound proves a labelling optimal, which also pins the relaxation's value between the two."""
        return self.bound is not None and self.bound >= upper - run.settings.target * max(1, upper) and upper < math.inf


def _steps(form: Form, run: Run, balancer: Balancer, iterations: int, state: Any) -> solvers.Result:
    tuning: dict[str, Any] = {"max_iters": iterations, "scale": 1.0, "eps_abs": 1e-9}
    if len(form.rows) > 3000:  # triangles fill the factorisation in
        tuning["linear_solver"] = "cpu_indirect"
    return run.call(form, tuning={"scs": tuning}, scaling=balancer.scaling(form), resume=state, tolerance=1e-2)


def solve_sdp(problem: MMC, model: Any, run: Run, upper: float, most_rounds: int = 60) -> Relaxed:
    """Clarabel solves each round in full. SCS takes a few steps a round, and resumes with the new triangles."""
    pool, found = Pool(model, problem, patience=most_rounds), None
    accuracy = 1e-4 if problem.size <= 40 else 3e-4
    balancer, iterations, value = Balancer(problem), 40, math.inf
    while True:
        form = run.form_of(model)
        stepwise = solvers.choose(form, run.solver).name == "scs" and run.uses("settings") and run.uses("resume")
        if stepwise and found is not None:
            result = _steps(form, run, balancer, iterations, found.result.outcome.state)
        else:
            pilot = {"max_iters": 100} if stepwise else {"eps_abs": 1e-5, "eps_rel": 1e-5}
            result = run.call(form, tuning={"scs": pilot}, tolerance=1e-2)
        outcome, found = result.outcome, found or Relaxed(form, result)
        if outcome.x is None or not outcome.cone_duals or result.status in ("infeasible", "unbounded"):
            return found
        form.load(outcome.x)
        found.form, found.result, found.m, found.rounds = form, result, pairs.matrix(model), found.rounds + 1
        before, value = value, form.value(outcome.x)
        worst = pool.worst(found.m)
        nearly = worst < 0.05 and abs(value - before) < 0.01 * abs(value)
        last = found.rounds == most_rounds
        found.bound = max(
            safe_bound(problem, form, outcome, polish=60 * (nearly or last or not stepwise)), found.bound or 0.0
        )
        balancer.follow(form, outcome, found.bound, upper)
        settled = max(abs(value - found.bound), 3 * abs(value - before) * stepwise) <= accuracy * max(abs(value), 1e-3)
        found.converged = found.meets(upper, run) or (settled and worst < (80 * accuracy if stepwise else 1e-4))
        if found.converged or run.clock.expired or last:
            return found
        added = pool.update(found.m, 50 * problem.size, 4 * accuracy if stepwise else 5e-5, run.uses("resume"))
        if not added and not stepwise:
            return found
        iterations = min(int(iterations * (1.35 if nearly or found.rounds > 6 else 1)), 1000)
