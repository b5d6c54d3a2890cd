"""A kernel's points in rational numbers, in which it can be proven that no hard margin exists."""

import itertools
import math
from fractions import Fraction

import numpy as np

from .kernels import KernelProblem

MOST_ENTRIES = 300_000


def exact_coordinates(problem: KernelProblem) -> np.ndarray | None:
    """Points, as Fractions, that a hyperplane separates just when the kernel does. None if they would be too many."""
    x = problem.data.x
    size = len(problem.data)
    if problem.kernel == "rbf":  # it separates any distinct points, as a coordinate for each of them does
        distinct = np.unique(x + 0.0, axis=0, return_inverse=True)[1].ravel()
        x = np.eye(distinct.max() + 1)[distinct]
    elif problem.kernel not in ("linear", "poly"):
        x = problem.similarity.training()
    degree = problem.degree if problem.kernel == "poly" else 1
    if size * math.comb(x.shape[1] + degree, degree) > MOST_ENTRIES:
        return None
    exact = np.array([[Fraction(1), *map(Fraction, row)] for row in x.tolist()], dtype=object)
    monomials = itertools.combinations_with_replacement(range(exact.shape[1]), degree)
    return np.column_stack([exact[:, list(factors)].prod(axis=1) for factors in monomials])
