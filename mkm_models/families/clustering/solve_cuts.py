"""The relaxation of clustering as a growing LP."""

import numpy as np

from ...core.formulation import Model
from ...core.run import Run
from ...limits import TINY
from ...solvers import TooLargeForLicence
from ...standard import Form
from .formulations import pairs
from .formulations.cuts import margin_cut, psd_cut
from .problem import MMC
from .solve_sdp import Relaxed
from .triangle_pool import Pool

ACCURACY = 2e-4  # relative distance from the relaxation's value at which the loop ends
# These were set by experiment, on problems of 12 to 40 points.
PSD_CUTS = 4  # a round, along the most negative eigenvalues
NEGATIVE = -1e-6  # an eigenvalue below this gets a cut
MEMORY = 0.6  # the weight of the past in the running mean of the LP's solutions
SLACK = 1e-5  # a cut with more room than this is idle
IDLE_ROUNDS = 8  # and is dropped after so many such rounds
PLATEAU = 20  # rounds over which a value that hardly rises has stalled
SHALLOW = 25 * ACCURACY  # and has then converged, if some cut in them was no deeper than this
ROWS_A_POINT = 10  # triangles added in a round
VIOLATED = 1e-4  # and their least violation
TRIANGLE_PATIENCE = 3  # rounds for which a slack triangle is kept
MOST_ROUNDS = 1000
LEAST_DIAGONAL = 1e-6  # of the kernel, for the size of a cut's multipliers
LEAST_VALUE = 1e-3  # that a cut's depth is relative to
DAMPING = 10  # a violation of M's own rows moves the value about this many times less
# These LPs are very degenerate. Scaled afresh each round, they jump between optimal vertices and need far more rounds.
TUNING = {"highs": {"simplex_scale_strategy": 0}}


class _Cuts:
    """The cuts of the LP, with how many rounds each has been slack."""

    def __init__(self, problem: MMC, model: Model) -> None:
        self.problem = problem
        self.model = model
        self.idle: dict[int, int] = {}
        self.centre = np.eye(problem.size)  # a running mean of the LP's solutions, where cuts are deeper

    def add(self, m: np.ndarray, value: float) -> float:
        """Cut `m` off, and return by how much its projection on the PSD cone is worse than the LP thinks."""
        values, vectors = np.linalg.eigh(m)
        for at in np.flatnonzero(values < NEGATIVE)[:PSD_CUTS]:
            psd_cut(self.model, vectors[:, at])
        # K ∘ M is often indefinite, so λ is found on the projection; any λ in the box gives a valid cut.
        projected = (vectors * np.maximum(values, 0)) @ vectors.T
        projected /= np.sqrt(np.outer(projected.diagonal(), projected.diagonal()))
        self.centre = MEMORY * self.centre + (1 - MEMORY) * projected
        shortfall = 0.0
        for matrix in (self.centre, projected):
            multipliers = self.problem.multipliers(matrix)
            shortfall = 2 * multipliers.sum() - multipliers @ (self.problem.gram * matrix) @ multipliers - value
            limit = (
                2 * max(value, 1 / max(self.problem.gram.diagonal().mean(), LEAST_DIAGONAL)) * self.problem.size**0.5
            )
            margin_cut(self.model, self.problem, multipliers * min(1, limit / max(multipliers.sum(), TINY)))
        return max(shortfall / max(value, LEAST_VALUE), -values[0] / DAMPING)

    def drop_idle(self, form: Form, x: np.ndarray) -> None:
        lists = (self.model.margin_cuts, self.model.psd_cuts)
        for row, slack in zip(form.rows, form.matrix @ x - form.row_lower):
            if any(row.parent_component() is cuts for cuts in lists):
                self.idle[id(row)] = self.idle.get(id(row), 0) + 1 if slack > SLACK else 0
                if self.idle[id(row)] > IDLE_ROUNDS:
                    del self.idle[id(row)], row.parent_component()[row.index()]


def solve_cuts(problem: MMC, model: Model, run: Run, upper: float, most_rounds: int = MOST_ROUNDS) -> Relaxed:
    """Every round's LP value is a valid bound. The model is left as the last LP that was solved."""
    pool = Pool(model, problem, patience=TRIANGLE_PATIENCE)
    cuts = _Cuts(problem, model)
    state = None
    found = None
    history: list[float] = []
    depths: list[float] = []
    cuts.add(np.eye(problem.size), 0.0)
    while True:
        form = run.form_of(model)
        try:
            result = run.call(form, resume=state, tuning=TUNING)
        except TooLargeForLicence as error:
            if found is None:
                raise
            found.obstacle = str(error)
            return found
        found = found or Relaxed(form, result)
        if result.status != "optimal" or result.x is None or result.bound is None:
            return found
        found.form = form
        found.result = result
        found.m = pairs.matrix(model)
        found.rounds = found.rounds + 1
        found.bound = max(result.bound, found.bound or 0.0)
        history.append(found.bound)
        run.trace.note(bound=found.bound)
        state = result.outcome.state if run.uses("resume") else None
        found.converged |= found.meets(upper, run)
        # The value also rests on plateaus far below its limit, but there the cuts are still deep.
        stalled = len(history) > PLATEAU and history[-1] - history[-PLATEAU] < ACCURACY / 4 * history[-1]
        found.converged |= stalled and min(depths[-PLATEAU:]) < SHALLOW
        if found.converged or run.clock.expired or found.rounds >= most_rounds:
            return found
        if run.uses("resume"):
            cuts.drop_idle(form, result.x)
        worst = pool.update(found.m, ROWS_A_POINT * problem.size, VIOLATED, run.uses("resume"))
        depths.append(float(max(cuts.add(found.m, result.bound), worst / DAMPING)))
        # If this passes, one more round follows, so that the model and its solution agree.
        found.converged = depths[-1] < ACCURACY
