"""Finding the triangle inequalities that a matrix violates, and keeping a model's set of them small."""

from collections import Counter
from typing import Any

import numpy as np

from .formulations import pairs
from .formulations.pairs import Triangles, Triple
from .problem import MMC

SPREAD = 18  # a first point may supply three times its share of the rows, and there are size³ / 6 triples
SLACK = 0.05  # a row with more room than this counts as slack


def excess_l1(m: np.ndarray, i: Any, j: Any, k: Any) -> Any:
    return m[i, j] + m[j, k] - m[i, k] - 1


def excess_l2(m: np.ndarray, i: Any, j: Any, k: Any) -> Any:
    return -1 - (m[i, j] + m[j, k] + m[i, k])


def separate(m: np.ndarray, without: Any, most: int, tolerance: float) -> tuple[Triangles, float]:
    """Up to `most` of the worst violated inequalities, spread over the points, and the worst violation of all."""
    size, worst = len(m), 0.0
    found: list[tuple[float, bool, Triple]] = []  # the violation, whether it is of L1, and the row's index
    for first in range(size - 2):
        j, k = (first + 1 + index for index in np.triu_indices(size - first - 1, 1))
        i = np.full(len(j), first)
        rows = [] if "L1" in without else [(True, (j, i, k)), (True, (i, j, k)), (True, (i, k, j))]
        rows += [] if "L2" in without else [(False, (i, j, k))]
        if not rows:
            break
        excess = np.array([(excess_l1 if is_l1 else excess_l2)(m, *index) for is_l1, index in rows])
        amount = excess.max(axis=0)  # of a triple's four inequalities, at most one can be violated
        violated = np.flatnonzero(amount > tolerance)
        share = 2 + SPREAD * most * len(j) // size**3
        for at in violated[np.argsort(-amount[violated], kind="stable")[:share]].tolist():
            is_l1, (left, middle, right) = rows[int(excess[:, at].argmax())]
            found.append((float(amount[at]), is_l1, (int(left[at]), int(middle[at]), int(right[at]))))
        worst = max(worst, float(amount.max()))
    found = sorted(found, key=lambda row: -row[0])[:most]
    return Triangles([row for _, is_l1, row in found if is_l1], [row for _, is_l1, row in found if not is_l1]), worst


def add_triangles(model: Any, triangles: Triangles) -> int:
    """Write those that the model lacks, and return how many."""
    M, before = pairs.symmetric(model), len(model.L1) + len(model.L2)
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

    def __init__(self, model: Any, problem: MMC, patience: int) -> None:
        self.model, self.problem, self.patience = model, problem, patience
        self.slack_rounds = Counter[tuple[str, Triple]]()
        self.dropped = Counter[tuple[str, Triple]]()

    def worst(self, m: np.ndarray) -> float:
        return separate(m, self.problem.without, 0, np.inf)[1]

    def update(self, m: np.ndarray, most: int, tolerance: float, drop: bool) -> float:
        """Add violated triangles, optionally drop slack ones, and return the worst violation if any row is new."""
        if self.problem.triangles == "all":
            return 0.0
        violated, worst = separate(m, self.problem.without, most, tolerance)
        if drop and (violated.chains or violated.triples):
            self._drop_slack(self.model.L1, excess_l1, m)
            self._drop_slack(self.model.L2, excess_l2, m)
        return worst if add_triangles(self.model, violated) else 0.0

    def _drop_slack(self, rows: Any, excess: Any, m: np.ndarray) -> None:
        indices = list(rows)
        for index, amount in zip(indices, excess(m, *np.array(indices, int).reshape(-1, 3).T).tolist()):
            key = (rows.name, index)
            self.slack_rounds[key] = self.slack_rounds[key] + 1 if amount < -SLACK else 0
            if self.slack_rounds[key] > self.patience * self.dropped[key]:
                del rows[index], self.slack_rounds[key]
                self.dropped[key] += 1
