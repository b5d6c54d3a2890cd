"""A model whose binaries switch rows, in the model's own numbers. The search and the checker both start from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

NO_INDICATOR = -1


class Terms(NamedTuple):
    """Σ value · x[first] · x[second], with first ≤ second and no pair twice."""

    first: np.ndarray
    second: np.ndarray
    value: np.ndarray

    def hessian(self, size: int) -> sparse.csr_matrix:
        """The symmetric H for which the sum is ½ xᵀHx."""
        rows = np.concatenate([self.first, self.second])
        columns = np.concatenate([self.second, self.first])
        return sparse.csr_matrix((np.tile(self.value, 2), (rows, columns)), shape=(size, size))

    def at(self, x: np.ndarray) -> float:
        return float(self.value @ (x[self.first] * x[self.second]))


NO_TERMS = Terms(np.zeros(0, int), np.zeros(0, int), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Switching:
    """Minimise `objective_terms` + cost · x + constant, subject to

        row_lower ≤ matrix x ≤ row_upper      with `row_terms` added to the row `quadratic_row`
        lower ≤ x ≤ upper
        x[k] ∈ {0, 1}                         where binary[k]

    A row with an `indicator` holds only when x[indicator] = indicator_value. Rows and columns are the model's, in its
    order, and no number is rounded or scaled. The objective of a model that maximises is negated.
    """

    objective_terms: Terms
    cost: np.ndarray
    constant: float
    matrix: sparse.csr_matrix
    row_lower: np.ndarray
    row_upper: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    binary: np.ndarray
    indicator: np.ndarray  # for each row, a binary column or NO_INDICATOR
    indicator_value: np.ndarray
    quadratic_row: int | None = None  # it has one finite side, and is convex
    row_terms: Terms = NO_TERMS

    def objective(self, x: np.ndarray) -> float:
        return self.objective_terms.at(x) + float(self.cost @ x) + self.constant
