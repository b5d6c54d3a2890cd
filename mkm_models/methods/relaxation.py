"""Solving the relaxation of clustering in rounds: as an SDP with lazy triangles, or as a growing LP."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import solvers
from ..formulations import mmc, pairs
from ..problems import MMC
from ..solvers.base import Stop
from ..standard import Form
from .run import Run
from .triangles import Pool

ACCURACY = 2e-4  # relative distance from the relaxation's value at which a loop ends


@dataclass
class Relaxed:
    """The last round, the best valid bound of any round, and the last matrix M."""

    form: Form
    result: solvers.Result
    bound: float | None = None
    m: np.ndarray | None = None
    rounds: int = 0
    converged: bool = False


def safe_bound(problem: MMC, form: Form, outcome: solvers.base.Outcome) -> float:
    """A valid lower bound from multipliers of any accuracy.

    For λ in its box, ω(M) ≥ 2λᵀe - ⟨K ∘ λλᵀ, M⟩. Add the rows on M with their multipliers, and bound what is left,
    ⟨Z, M⟩, by N times Z's least eigenvalue, since M ⪰ 0 has trace N.
    """
    assert outcome.duals is not None
    size, (schur, semidefinite) = problem.size, outcome.cone_duals
    multipliers = np.clip(-schur[:size, size] / max(schur[size, size], 1e-12), 0, problem.c)
    duals = np.where(np.isfinite(np.where(outcome.duals > 0, form.row_lower, form.row_upper)), outcome.duals, 0)
    sides = np.where(duals > 0, form.row_lower, np.where(duals < 0, form.row_upper, 0))
    pull = np.zeros((size, size))
    pull[np.triu_indices(size, 1)] = (duals @ form.matrix)[[form.column.get(id(v), -1) for v in form.model.m.values()]]
    z = -problem.gram * np.outer(multipliers, multipliers) - (pull + pull.T) / 2
    shift = z.diagonal() - semidefinite.diagonal()
    least = np.linalg.eigvalsh(z - np.diag(shift))[0]
    return float(2 * multipliers.sum() + duals @ sides + shift.sum() + size * least)


def solve_sdp(problem: MMC, model: Any, run: Run, upper: float) -> Relaxed:
    """SCS works to a low accuracy while triangles are still being added, and each round resumes the last."""
    pool, accuracy, state, found = Pool(model, problem), 1e-3, None, None
    while True:
        form = run.form_of(model)
        first_order = solvers.choose(form, run.solver).name == "scs"
        tuning = {"scs": {"eps_abs": accuracy, "eps_rel": accuracy, "max_iters": 20_000}}
        result = run.call(form, tuning=tuning, resume=state, tolerance=1e-2)
        outcome = result.outcome
        found = found or Relaxed(form, result)
        if outcome.x is None or not outcome.cone_duals or outcome.stop not in (Stop.CONVERGED, Stop.LIMIT, Stop.TROUBLE):
            return found
        form.load(outcome.x)
        found.form, found.result, found.m, found.rounds = form, result, pairs.matrix(model), found.rounds + 1
        found.bound = max(safe_bound(problem, form, outcome), found.bound or 0.0)
        value, state = form.value(outcome.x), outcome.state if run.uses("resume") else None
        if found.bound >= upper - run.settings.target * max(1, upper):
            found.converged = True  # the relaxation lies between the bound and a labelling that meets it
        if found.converged or run.clock.expired:
            return found
        worst = pool.update(found.m, 40 * problem.size, max(3 * accuracy, 5e-4) if first_order else 1e-5, run.uses("resume"))
        if worst < 30 * accuracy or not first_order:
            close = abs(value - found.bound) <= ACCURACY * max(abs(value), 1e-3)
            if not worst and (not first_order or accuracy < 1e-7 or (close and accuracy < 2e-4)):
                found.converged = close
                return found
            accuracy /= 4 if not worst or accuracy > 1e-4 else 1


class _Cuts:
    """The cuts of the LP, with how many rounds each has been slack."""

    def __init__(self, problem: MMC, model: Any) -> None:
        self.problem, self.model = problem, model
        self.idle: dict[int, int] = {}
        self.centre = np.eye(problem.size)  # a running mean of the LP's solutions, where cuts are deeper

    def add(self, m: np.ndarray, value: float) -> float:
        """Cut `m` off, and return by how much its projection on the PSD cone is worse than the LP thinks."""
        values, vectors = np.linalg.eigh(m)
        for at in np.flatnonzero(values < -1e-6)[:12]:
            mmc.psd_cut(self.model, vectors[:, at])
        # K ∘ M is often indefinite, so λ is found on the projection; any λ in the box gives a valid cut.
        projected = (vectors * np.maximum(values, 0)) @ vectors.T
        projected /= np.sqrt(np.outer(projected.diagonal(), projected.diagonal()))
        self.centre = 0.6 * self.centre + 0.4 * projected
        shortfall = 0.0
        for matrix in (self.centre, projected):
            multipliers = self.problem.multipliers(matrix)
            shortfall = 2 * multipliers.sum() - multipliers @ (self.problem.gram * matrix) @ multipliers - value
            limit = 2 * max(value, 1 / max(self.problem.gram.diagonal().mean(), 1e-6)) * self.problem.size**0.5
            mmc.margin_cut(self.model, self.problem, multipliers * min(1, limit / max(multipliers.sum(), 1e-300)))
        return max(shortfall / max(value, 1e-3), -values[0] / 10)

    def drop_idle(self, form: Form, x: np.ndarray) -> None:
        families = (self.model.margin_cuts, self.model.psd_cuts)
        for row, slack in zip(form.rows, form.matrix @ x - form.row_lower):
            if any(row.parent_component() is family for family in families):
                self.idle[id(row)] = self.idle.get(id(row), 0) + 1 if slack > 1e-5 else 0
                if self.idle[id(row)] > 8:
                    del self.idle[id(row)], row.parent_component()[row.index()]


def solve_cuts(problem: MMC, model: Any, run: Run, upper: float, most_rounds: int = 1000) -> Relaxed:
    """Every round's LP value is a valid bound. The model is left as the last LP that was solved."""
    pool, cuts, state, found, history = Pool(model, problem), _Cuts(problem, model), None, None, []
    cuts.add(np.eye(problem.size), 0.0)
    while True:
        form = run.form_of(model)
        result = run.call(form, resume=state)
        found = found or Relaxed(form, result)
        if result.status != "optimal" or result.x is None or result.bound is None:
            return found
        found.form, found.result, found.m, found.rounds = form, result, pairs.matrix(model), found.rounds + 1
        found.bound = max(result.bound, found.bound or 0.0)
        history.append(found.bound)
        state = result.outcome.state if run.uses("resume") else None
        found.converged = found.bound >= upper - run.settings.target * max(1, upper)
        stalled = len(history) > 30 and history[-1] - history[-30] < ACCURACY / 4 * history[-1]
        if found.converged or stalled or run.clock.expired or found.rounds >= most_rounds:
            found.converged |= stalled
            return found
        if run.uses("resume"):
            cuts.drop_idle(form, result.x)
        worst = pool.update(found.m, 10 * problem.size, 1e-4, run.uses("resume"))
        if max(cuts.add(found.m, result.bound), worst / 10) < ACCURACY:
            most_rounds, found.converged = 0, True
            upper = -math.inf  # one more round, so that the model and its solution agree
