"""Finding the triangle inequalities that a matrix violates, and keeping a model's set of them small."""

from collections import Counter
from collections.abc import Callable, Container
from typing import NamedTuple

import numpy as np
import pyomo.environ as pyo

from ...core.formulation import Model
from .formulations import pairs
from .formulations.pairs import Triangles, Triple
from .problem import MMC

SPREAD = 18  # a first point may supply three times its share of the rows, and there are size³ / 6 triples
LEAST_SHARE = 2  # and always so many
SLACK = 0.05  # a row with more room than this counts as slack

Indices = tuple[np.ndarray, np.ndarray, np.ndarray]  # i, j and k of many rows
Violation = Callable[[np.ndarray, Indices], np.ndarray]


def violation_l1(m: np.ndarray, indices: Indices) -> np.ndarray:
    i, j, k = indices
    return m[i, j] + m[j, k] - m[i, k] - 1


def violation_l2(m: np.ndarray, indices: Indices) -> np.ndarray:
    i, j, k = indices
    return -1 - (m[i, j] + m[j, k] + m[i, k])


class _Violated(NamedTuple):
    amount: float
    kind: Violation
    points: Triple


def _rows_from(first: int, size: int, without: Container[str]) -> list[tuple[Violation, Indices]]:
    """The inequalities, up to four, of all triples whose least point is `first`."""
    j, k = (first + 1 + index for index in np.triu_indices(size - first - 1, 1))
    i = np.full(len(j), first)
    rows: list[tuple[Violation, Indices]] = []
    if "L1" not in without:
        rows += [(violation_l1, indices) for indices in ((j, i, k), (i, j, k), (i, k, j))]
    if "L2" not in without:
        rows.append((violation_l2, (i, j, k)))
    return rows


def separate(m: np.ndarray, without: Container[str], most: int, tolerance: float) -> tuple[Triangles, float]:
    """Up to `most` of the worst violated inequalities, spread over the points, and the worst violation of all."""
    size = len(m)
    worst = 0.0
    found = []
    for first in range(size - 2):
        rows = _rows_from(first, size, without)
        if not rows:
            break
        violations = np.array([kind(m, indices) for kind, indices in rows])
        by_triple = violations.max(axis=0)  # of a triple's four inequalities, at most one can be violated
        worst = max(worst, float(by_triple.max()))

        violated = np.flatnonzero(by_triple > tolerance)
        share = LEAST_SHARE + SPREAD * most * len(by_triple) // size**3
        for triple in violated[np.argsort(-by_triple[violated], kind="stable")[:share]].tolist():
            kind, (i, j, k) = rows[int(violations[:, triple].argmax())]
            found.append(_Violated(float(by_triple[triple]), kind, (int(i[triple]), int(j[triple]), int(k[triple]))))
    found = sorted(found, key=lambda row: -row.amount)[:most]
    chains = [row.points for row in found if row.kind is violation_l1]
    triples = [row.points for row in found if row.kind is violation_l2]
    return Triangles(chains, triples), worst


def add_triangles(model: Model, triangles: Triangles) -> int:
    """Write those that the model lacks, and return how many."""
    M = pairs.symmetric(model)
    before = len(model.L1) + len(model.L2)
    model.CHAINS.update(chain for chain in triangles.chains if chain not in model.CHAINS)
    model.TRIPLES.update(triple for triple in triangles.triples if triple not in model.TRIPLES)
    for i, j, k in triangles.chains:
        if (i, j, k) not in model.L1:
            model.L1[i, j, k] = M[i, j] + M[j, k] - M[i, k] <= 1
    for i, j, k in triangles.triples:
        if (i, j, k) not in model.L2:
            model.L2[i, j, k] = M[i, j] + M[j, k] + M[i, k] >= -1
    return len(model.L1) + len(model.L2) - before


class Pool:
    """The triangles of a model that grows lazily.

    One that has come back n times is dropped only after n times `patience` further slack rounds, so the loop ends.
    """

    def __init__(self, model: Model, problem: MMC, patience: int) -> None:
        self.model = model
        self.problem = problem
        self.patience = patience
        self.slack_rounds = Counter[tuple[str, Triple]]()
        self.dropped = Counter[tuple[str, Triple]]()

    def worst(self, m: np.ndarray) -> float:
        _, worst = separate(m, self.problem.without, most=0, tolerance=np.inf)
        return worst

    def update(self, m: np.ndarray, most: int, tolerance: float, drop: bool) -> float:
        """Add violated triangles, optionally drop slack ones, and return the worst violation if any row is new."""
        if self.problem.triangles == "all":
            return 0.0
        violated, worst = separate(m, self.problem.without, most, tolerance)
        if drop and (violated.chains or violated.triples):
            self._drop_slack(self.model.L1, violation_l1, m)
            self._drop_slack(self.model.L2, violation_l2, m)
        return worst if add_triangles(self.model, violated) else 0.0

    def _drop_slack(self, rows: pyo.Constraint, violation: Violation, m: np.ndarray) -> None:
        indices = list(rows)
        if not indices:
            return
        i, j, k = np.array(indices).T
        for index, amount in zip(indices, violation(m, (i, j, k)).tolist()):
            key = (rows.name, index)
            self.slack_rounds[key] = self.slack_rounds[key] + 1 if amount < -SLACK else 0
            if self.slack_rounds[key] > self.patience * self.dropped[key]:
                del rows[index]
                del self.slack_rounds[key]
                self.dropped[key] += 1
