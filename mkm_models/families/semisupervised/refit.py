"""The convex problem that SMKM or the S3VM leaves once the labels are fixed, solved by Clarabel."""

import clarabel
import numpy as np
from scipy import sparse

from ...core.problem import Point
from ...methods.numerics.conic import ConicProgram, quiet_settings, repeated, times
from .problem import SemiSupervised

LEAST_COST = 1e-12  # keeps a shortfall that costs nothing from growing without end


class Refitter:
    """The common form of `SemiSupervised`, built once with every label +1, so that a labelling only flips signs.

    min  R(w) + Σ_j cost_j shortfall_j - gain · s   with   label_j f_j + shortfall_j ≥ target_j,   shortfall ≥ 0.

    R is a norm of w, or else w lies in the unit ball. The target is 1, or for an unlabelled point of SMKM, s.
    """

    def __init__(self, problem: SemiSupervised) -> None:
        self.problem = problem
        self.centre = problem.features.mean(axis=0)
        x = problem.features - self.centre
        count, width = x.shape
        chooses_s = problem.gain is not None
        program = ConicProgram(w=width, b=1, shortfall=count, s=int(chooses_s), size=width * (problem.norm == 1))
        w = program["w"]
        b = program["b"]
        shortfall = program["shortfall"]
        one = program.one
        f = times(x, w) + repeated(b, count)
        is_unlabelled = (problem.data.y == 0)[:, None]
        target = times(~is_unlabelled, one) + times(is_unlabelled, program["s"] if chooses_s else one)

        program.nonnegative(f + shortfall - target, shortfall)  # first, where `__call__` expects them
        if problem.holds_mean:
            program.zero(times(problem.mean_shares, f) - problem.mean_label * one)
        if problem.in_ball:
            reach = float(np.linalg.norm(x, axis=1).max() + 1)  # keeps b finite where the objective is flat in it
            program.nonnegative(reach * one - b, reach * one + b)
            program.in_ball(w)
        if problem.norm == 1:
            program.nonnegative(program["size"] - w, program["size"] + w)

        self.cost = np.zeros(program.size)
        self.cost[program.columns["shortfall"]] = np.maximum(problem.costs, LEAST_COST)
        self.cost[program.columns["s"]] = -(problem.gain or 0)
        self.cost[program.columns["size"]] = 1
        curvature = np.zeros(program.size)
        if problem.norm == 2 and not problem.in_ball:
            curvature[program.columns["w"]] = 2
        self.curvature = sparse.diags(curvature, format="csc")
        self.cones = program.cones
        self.matrix, self.sides = program.matrices()

    def __call__(self, labels: np.ndarray, seconds: float = np.inf) -> Point:
        """The best classifier for these labels, which the point keeps. Its w is feasible even if time runs out."""
        problem = self.problem
        width = len(self.centre)
        row_signs = np.ones(len(self.sides))
        row_signs[: len(problem.data)] = problem.all_labels(labels)
        matrix = self.matrix.copy()
        of_classifier = slice(matrix.indptr[width + 1])  # the entries in the columns of w and b
        matrix.data[of_classifier] *= row_signs[matrix.indices[of_classifier]]

        settings = quiet_settings(seconds)
        solver = clarabel.DefaultSolver(self.curvature, self.cost, matrix, self.sides, self.cones, settings)
        found = np.nan_to_num(solver.solve().x)
        w = found[:width]
        if problem.in_ball:
            w = w / max(1.0, float(np.linalg.norm(w)))
        return Point(problem.weights_from(w), float(found[width] - w @ self.centre), labels)
