"""The convex problem that SMKM or the S3VM leaves once the labels are fixed, solved by Clarabel."""

import clarabel
import numpy as np
from scipy import sparse

from ...core.problem import Point
from ...methods.numerics.conic import ConicProgram, quiet_settings, repeated, times
from .problem import SemiSupervised

LEAST_COST = 1e-12  # keeps a shortfall that costs nothing from growing without end


class Refitter:
    """The common form of `SemiSupervised`, built once with every label +1, so that a labelling only flips signs."""

    def __init__(self, problem: SemiSupervised) -> None:
        self.problem, self.centre = problem, problem.features.mean(axis=0)
        x = problem.features - self.centre
        (count, width), chooses_s = x.shape, problem.gain is not None
        program = ConicProgram(w=width, b=1, shortfall=count, s=int(chooses_s), size=width * (problem.norm == 1))
        w, b, shortfall, one = program["w"], program["b"], program["shortfall"], program.one
        f = times(x, w) + repeated(b, count)
        target = sparse.vstack([one, program["s"] if chooses_s else one], format="csr")[(problem.data.y == 0) * 1]

        program.nonnegative(f + shortfall - target, shortfall)  # first, where `__call__` expects them
        if problem.holds_mean:
            program.zero(times(problem.mean_shares, f) - problem.mean_label * one)
        if problem.in_ball:
            reach = float(np.linalg.norm(x, axis=1).max() + 1)  # keeps b finite where the objective is flat in it
            program.nonnegative(reach * one - b, reach * one + b)
            program.in_ball(w)
        if problem.norm == 1:
            program.nonnegative(program["size"] - w, program["size"] + w)

        self.cost, curvature = np.zeros(program.size), np.zeros(program.size)
        self.cost[program.columns["shortfall"]] = np.maximum(problem.costs, LEAST_COST)
        self.cost[program.columns["s"]] = -(problem.gain or 0)
        self.cost[program.columns["size"]] = 1
        curvature[:width] = 2 if problem.norm == 2 and not problem.in_ball else 0
        self.curvature, self.cones = sparse.diags(curvature, format="csc"), program.cones
        self.matrix, self.sides = program.matrices()

    def __call__(self, labels: np.ndarray, seconds: float = np.inf) -> Point:
        """The best classifier for these labels, which the point keeps. Its w is feasible even if time runs out."""
        problem, width, signs = self.problem, len(self.centre), np.ones(len(self.sides))
        signs[: len(problem.data)] = problem.all_labels(labels)
        matrix, end_of_b = self.matrix.copy(), self.matrix.indptr[width + 1]
        matrix.data[:end_of_b] *= signs[matrix.indices[:end_of_b]]
        solver = clarabel.DefaultSolver(
            self.curvature, self.cost, matrix, self.sides, self.cones, quiet_settings(seconds)
        )
        found = np.nan_to_num(solver.solve().x)
        w = found[:width] / (max(1.0, float(np.linalg.norm(found[:width]))) if problem.in_ball else 1)
        return Point(problem.weights_from(w), float(found[width] - w @ self.centre), labels)
