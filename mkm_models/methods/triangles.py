"""Finding the triangle inequalities that a matrix violates, and keeping a model's set of them small."""

from collections import Counter
from typing import Any

import numpy as np

from ..formulations import pairs
from ..problems import MMC


def separate(m: np.ndarray, kinds: list[int], most: int, tolerance: float) -> tuple[list[pairs.Triangle], float]:
    """Up to `most` of the worst violated inequalities, spread over the points, and the worst violation of all."""
    size, found, worst = len(m), [], 0.0
    for i in range(size - 2 if kinds else 0):
        j, k = np.triu_indices(size - i - 1, 1)
        ij, ik, jk = m[i, i + 1 :][j], m[i, i + 1 :][k], m[i + 1 :, i + 1 :][j, k]
        excess = np.array([ij + ik - jk, ij + jk - ik, ik + jk - ij, -ij - ik - jk])[kinds] - 1
        amount = excess.max(axis=0)
        at = np.flatnonzero(amount > tolerance)
        share = 2 + 6 * most * len(j) // size**3 * 3
        at = at[np.argsort(-amount[at], kind="stable")[:share]]
        kind = np.array(kinds)[excess[:, at].argmax(axis=0)]
        found.append(np.column_stack([amount[at], np.full(len(at), i), j[at] + i + 1, k[at] + i + 1, kind]))
        worst = max(worst, float(amount.max()))
    rows = np.vstack(found) if found else np.zeros((0, 5))
    rows = rows[np.argsort(-rows[:, 0], kind="stable")[:most], 1:]
    return [(int(i), int(j), int(k), int(kind)) for i, j, k, kind in rows.tolist()], worst


class Pool:
    """The triangles of a model that grows lazily.

    One that has come back n times is dropped only after n times `patience` further slack rounds, so the loop ends.
    """

    def __init__(self, model: Any, problem: MMC, patience: int) -> None:
        self.model, self.problem, self.patience = model, problem, patience
        self.present: dict[pairs.Triangle, int] = {}  # for how many rounds each has been slack
        self.dropped = Counter[pairs.Triangle]()

    def worst(self, m: np.ndarray) -> float:
        return separate(m, pairs.kinds(self.problem), 0, np.inf)[1]

    def update(self, m: np.ndarray, most: int, tolerance: float, drop: bool) -> float:
        """Add violated triangles, optionally drop slack ones, and return the worst violation if any row is new."""
        if self.problem.triangles == "all":
            return 0.0
        violated, worst = separate(m, pairs.kinds(self.problem), most, tolerance)
        if drop and self.present and violated:
            i, j, k, kind = np.array(list(self.present)).T
            ij, ik, jk = m[i, j], m[i, k], m[j, k]
            slack = 1 - np.choose(kind, [ij + ik - jk, ij + jk - ik, ik + jk - ij, -ij - ik - jk])
            for triangle, room in zip(list(self.present), slack.tolist()):
                self.present[triangle] = self.present[triangle] + 1 if room > 0.05 else 0
                if self.present[triangle] > self.patience * self.dropped[triangle]:
                    family, index = pairs.row_of(self.model, triangle)
                    del family[index], self.present[triangle]
                    self.dropped[triangle] += 1
        new = [triangle for triangle in violated if triangle not in self.present]
        pairs.add_triangles(self.model, new)
        self.present.update(dict.fromkeys(new, 0))
        return worst if new else 0.0
