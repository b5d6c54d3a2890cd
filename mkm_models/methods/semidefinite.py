"""The semidefinite relaxation of clustering, solved in rounds while violated triangles are added."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from .. import solvers
from ..formulations import pairs
from ..problems import MMC
from ..standard import Form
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


def _balanced_call(problem: MMC, form: Form, run: Run, value: float, iterations: int, state: Any) -> solvers.Result:
    """SCS on the same model with its rows rescaled, so that each cone's slack and multiplier are alike in size.

    SCS's own equilibration sees only the coefficients. It leaves M, with eigenvalues near N, beside multipliers near
    δ/N², and needs several times the iterations. `value` is an estimate of δ.
    """
    rows = 0.1 * np.sqrt(3 / np.maximum(1, np.diff(form.matrix.indptr)))
    sides = np.append(np.full(problem.size, max(problem.gram.diagonal().mean(), 1e-12) ** -0.5), math.sqrt(2.5 / value))
    weights = [np.outer(sides, sides), np.full((problem.size,) * 2, 0.2)]
    cones = []
    for cone, weight in zip(form.cones, weights):
        upper = weight[np.triu_indices(cone.size)]
        cones.append(cone._replace(matrix=sparse.diags(upper) @ cone.matrix, constant=upper * cone.constant))
    matrix = (sparse.diags(rows) @ form.matrix).tocsr()
    scaled = replace(form, matrix=matrix, row_lower=rows * form.row_lower, row_upper=rows * form.row_upper, cones=cones)
    tuning: dict[str, Any] = {
        "normalize": False,
        "max_iters": iterations,
        "adaptive_scale": iterations > 150,
        "eps_abs": 1e-9,
    }
    tuning |= {} if state else {"scale": float(np.clip(value / 20, 1e-5, 1e5))}
    if len(form.rows) > 3000:  # triangles fill the factorisation in
        tuning["linear_solver"] = "cpu_indirect"
    result = run.call(scaled, tuning={"scs": tuning}, resume=state, tolerance=1e-2)
    if (outcome := result.outcome).duals is not None:
        outcome.duals = rows * outcome.duals
        outcome.cone_duals = [weight * dual for weight, dual in zip(weights, outcome.cone_duals)]
    return result


def solve_sdp(problem: MMC, model: Any, run: Run, upper: float, most_rounds: int = 60) -> Relaxed:
    """Clarabel solves each round in full. SCS takes a few steps a round, and resumes with the new triangles."""
    pool, found, state = Pool(model, problem), None, None
    accuracy = 1e-4 if problem.size <= 40 else 6e-4
    estimate, iterations, value = None, 40, math.inf
    while True:
        form = run.form_of(model)
        stepwise = solvers.choose(form, run.solver).name == "scs" and run.uses("settings") and run.uses("resume")
        if stepwise and estimate is not None:
            result = _balanced_call(problem, form, run, estimate, iterations, state)
            state = result.outcome.state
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
        estimate = estimate or float(np.clip(value, max(found.bound, 1e-6), max(upper, 1e-6)))
        settled = max(abs(value - found.bound), 3 * abs(value - before) * stepwise) <= accuracy * max(abs(value), 1e-3)
        found.converged = found.meets(upper, run) or (settled and worst < (80 * accuracy if stepwise else 1e-4))
        if found.converged or run.clock.expired or last:
            return found
        added = pool.update(found.m, 50 * problem.size, 4 * accuracy if stepwise else 5e-5, run.uses("resume"))
        if not added and not stepwise:
            return found
        iterations = min(int(iterations * (1.35 if nearly or found.rounds > 6 else 1)), 1000)
