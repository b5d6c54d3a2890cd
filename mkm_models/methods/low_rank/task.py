"""The semidefinite relaxation of clustering (Xu et al.), and the bound that any multipliers of it give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg, sparse

from ...limits import EPSILON
from ..label_rules import LabelRules

ROUNDINGS = 8  # of each term of the bound, for each point


@dataclass(frozen=True, eq=False)
class PairTask:
    """min over M of  max {2 Σλ - λᵀ(gram ∘ M)λ : 0 ≤ λ ≤ caps},  where M ⪰ 0 has a unit diagonal and stands for yyᵀ.

    Each row s of `sizes` limits the column sums, low ≤ Σ_i s_i m_ij ≤ high (L3 and L4). A *triangle* (i, j, k, a, b)
    with signs a and b says that a m_ij + b m_ik + ab m_jk ≥ -1 (L2 if both are +1, and else L1). The given labels and
    the links put the points in groups with one sign each, so M = P Z Pᵀ for a smaller Z of the same kind.
    """

    gram: np.ndarray
    caps: np.ndarray
    rules: LabelRules
    sizes: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @cached_property
    def groups(self) -> sparse.csr_array:
        """P. The labelled points are one group, which is the first. The others follow in their leaders' order."""
        rules = self.rules
        is_labelled = rules.given != 0
        _, group_of_point = np.unique(np.where(is_labelled, -1, rules.leader), return_inverse=True)
        signs = np.where(is_labelled, rules.given, rules.parity).astype(float)
        return sparse.csr_array((signs, (np.arange(len(signs)), group_of_point)))

    def on_triangles(self, triangles: np.ndarray, multipliers: np.ndarray) -> sparse.csr_array:
        """The symmetric T for which ⟨T, M⟩ is the sum of the triangles' left sides times their multipliers."""
        i, j, k, a, b = triangles.T
        entries = np.concatenate([a, b, a * b]) * np.tile(multipliers / 2, 3)
        half = sparse.csr_array((entries, (np.r_[i, i, j], np.r_[j, k, k])), self.gram.shape)
        return half + half.T

    def bound(
        self,
        multipliers: np.ndarray,
        diagonal: np.ndarray,
        on_sums: np.ndarray,
        triangles: np.ndarray,
        on_triangles: np.ndarray,
    ) -> float:
        """A bound on every labelling, for any λ in its box, `on_triangles` ≥ 0, and other multipliers of any sign.

        With the rows moved into the objective, what is left is a constant plus ⟨A, Z⟩. Z has a unit diagonal and is
        positive semidefinite, so that is at least Σu + (its order) · (the least eigenvalue of A - diag u) for any u.
        """
        sum_terms = on_sums * np.where(on_sums > 0, self.low[:, None], self.high[:, None])
        constants = np.array([2 * multipliers.sum(), sum_terms.sum(), -on_triangles.sum(), diagonal.sum()])

        # The coefficients of M, built in place, since there may be room for only a few such matrices.
        matrix = self.gram * -multipliers
        matrix *= multipliers[:, None]
        for sizes, half_multipliers in zip(self.sizes, on_sums / 2):
            matrix -= np.outer(sizes, half_multipliers)
            matrix -= np.outer(half_multipliers, sizes)
        matrix -= self.on_triangles(triangles, on_triangles)
        magnitude = np.abs(constants).sum() + np.abs(matrix).sum() + np.abs(sum_terms).sum() + np.abs(diagonal).sum()

        matrix = self.groups.T @ (self.groups.T @ matrix).T  # A
        matrix[np.diag_indices_from(matrix)] -= diagonal
        least_eigenvalue = linalg.eigvalsh(matrix, overwrite_a=True, check_finite=False)[0]
        rounding = ROUNDINGS * len(self.caps) * EPSILON * magnitude
        return float(constants.sum() + len(matrix) * least_eigenvalue - rounding)
