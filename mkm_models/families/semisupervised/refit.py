"""The convex problem that SMKM or the S3VM leaves once the labels are fixed, solved by Clarabel."""

from typing import Any

import clarabel
import numpy as np
from scipy import sparse

from ...core.problem import Point
from .problem import SemiSupervised
from .s3vm import S3VM
from .smkm import SMKM


class Refitter:
    """Builds the matrices once, so that trying a labelling only flips signs.

    Columns: w, b, a slack for each row, then s (SMKM) or |w| (the 1-norm).
    """

    def __init__(self, problem: SemiSupervised) -> None:
        self.problem = problem
        self.centre = problem.features.mean(axis=0)
        x = problem.features[np.concatenate([problem.labelled, problem.unlabelled])] - self.centre
        (count, width), known = x.shape, len(problem.labelled)
        rows, features = np.arange(count), np.arange(width)
        slacks, extra = width + 1 + rows, width + 1 + count
        entries = [
            (np.repeat(rows, width + 1), np.tile(np.arange(width + 1), count), -np.c_[x, np.ones(count)].ravel()),
            (rows, slacks, -1.0),
            (count + rows, slacks, -1.0),
        ]
        sides, cost = [np.ones(count), np.zeros(count)], [np.zeros(width + 1), np.ones(count)]
        self.cones: list[Any] = [clarabel.NonnegativeConeT(2 * count)]
        if isinstance(problem, SMKM):
            sides[0][known:], cost[1][known:] = 0, problem.c
            cost.append(np.array([problem.c * problem.k]))
            limit = float(np.linalg.norm(x, axis=1).max() + 1)  # keeps b finite when the objective is flat in it
            entries += [(rows[known:], extra, -1.0), (2 * count + np.arange(2), width, np.array([1.0, -1.0]))]
            entries.append((2 * count + 3 + features, features, -1.0))
            sides.append(np.r_[limit, limit, 1, np.zeros(width)])
            self.cones += [clarabel.NonnegativeConeT(2), clarabel.SecondOrderConeT(width + 1)]
        elif isinstance(problem, S3VM):
            cost[1][:known], cost[1][known:] = problem.c1, max(problem.c2, 1e-12)
            if problem.norm == 1:
                for at, direction in ((2 * count, 1.0), (2 * count + width, -1.0)):
                    entries += [(at + features, features, direction), (at + features, extra + features, -1.0)]
                sides.append(np.zeros(2 * width))
                cost.append(np.ones(width))
                self.cones.append(clarabel.NonnegativeConeT(2 * width))
        sides[0] *= -1
        self.b, self.q = np.concatenate(sides), np.concatenate(cost)
        i, j, v = (np.concatenate(part) for part in zip(*(np.broadcast_arrays(*entry) for entry in entries)))
        self.a = sparse.csc_matrix((v, (i, j)), shape=(len(self.b), len(self.q)))
        curved = features if isinstance(problem, S3VM) and problem.norm == 2 else features[:0]
        self.p = sparse.csc_matrix((np.full(len(curved), 2.0), (curved, curved)), shape=(len(self.q),) * 2)

    def __call__(self, labels: np.ndarray, seconds: float = np.inf) -> Point:
        """The best classifier for these labels, which the point keeps. It is feasible even if time runs out."""
        problem, width = self.problem, len(self.centre)
        signs = np.concatenate([problem.y, labels, np.ones(len(self.b) - len(problem.data))])
        matrix, end = self.a.copy(), self.a.indptr[width + 1]
        matrix.data[:end] *= signs[matrix.indices[:end]]
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads, settings.time_limit = False, 1, float(seconds)
        found = np.nan_to_num(clarabel.DefaultSolver(self.p, self.q, matrix, self.b, self.cones, settings).solve().x)
        weights = found[:width]
        if isinstance(problem, SMKM):
            weights = weights / max(1.0, float(np.linalg.norm(weights)))
        return Point(problem.weights_from(weights), float(found[width] - weights @ self.centre), labels)
