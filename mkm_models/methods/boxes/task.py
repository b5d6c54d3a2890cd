"""The problem that the method `boxes` solves, and that its certificate is checked against."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...limits import EPSILON, ROUNDING

# The loss of a point with the value u, where k is the task's `kink`:
HINGE = 0  # max(0, k - u)
RAMP = 1  # the same, but at most the task's `height`
STEP = 2  # 1 if u < k, and else 0
HAT = 3  # max(0, k - |u|), for a point that takes the class of its side

LENGTHENING = 3  # the objective's relative rise, at most, over that of θ's length
TRIM_STEPS = 8  # a certificate trims a side in steps of the largest power of two that fits so many times into it


def _same(value: float) -> float:
    return value


@dataclass(frozen=True, eq=False)
class Frame:
    """The axes of the boxes: f(x) = (x - centre) · rotation · θ[:d] + θ[d], where x has d features."""

    rotation: np.ndarray
    centre: np.ndarray

    @classmethod
    def along(cls, x: np.ndarray, w: np.ndarray, b: float) -> "Frame":
        """The first axis is along w, and the others are the points' principal axes across it.

        The centre is near the boundary. So a turn of a good classifier and a shift of it are different sides of a box.
        """
        centre = x.mean(axis=0)
        centred = x - centre
        length = float(np.linalg.norm(w))
        if length == 0:
            return cls(np.linalg.eigh(centred.T @ centred).eigenvectors, centre)
        basis, _ = np.linalg.qr(np.column_stack([w, np.eye(len(w))]))
        across = centred @ basis[:, 1:]
        basis[:, 1:] = basis[:, 1:] @ np.linalg.eigh(across.T @ across).eigenvectors

        along = centred @ w / length
        to_boundary = -(w @ centre + b) / length
        return cls(basis, centre + np.clip(to_boundary, along.min(), along.max()) * w / length)

    @property
    def is_orthonormal(self) -> bool:
        """Then θ[:d] has the length of w."""
        size = len(self.centre)
        error = np.abs(self.rotation.T @ self.rotation - np.eye(size)).sum()
        return bool(error <= ROUNDING * size)

    def rows(self, x: np.ndarray) -> np.ndarray:
        """Times θ, they give f."""
        return np.column_stack([(x - self.centre) @ self.rotation, np.ones(len(x))])

    def hyperplane(self, theta: np.ndarray) -> tuple[np.ndarray, float]:
        """w and b in the data's own axes."""
        w = self.rotation @ theta[: len(self.centre)]
        return w, float(theta[len(w)] - w @ self.centre)


@dataclass(frozen=True, eq=False)
class BoxTask:
    """min  Σ_k (curvature_k θ_k² / 2 + linear_k θ_k) + Σ_j cost_j loss_j(rows_j · θ)   over low ≤ θ ≤ high.

    With `skip`, the losses are hinges, and the largest of them, up to that total cost, do not count.
    """

    rows: np.ndarray
    kinds: np.ndarray
    costs: np.ndarray
    curvature: np.ndarray
    linear: np.ndarray
    low: np.ndarray
    high: np.ndarray
    kink: float = 1.0
    height: float = 2.0
    skip: float = 0.0
    outer: Callable[[float], float] = _same  # an increasing map from the task's value to the problem's
    inner: Callable[[float], float] = _same  # and back

    def error(self, bound: float) -> float:
        """The most that the rounding of `rows` can have added to a bound in the problem's units.

        Each u is off by at most `shift`. Each loss but the step has a slope of at most 1. A step loss is mended by a θ
        that is longer by that share, which adds twice that share to the norm's term, and terms of higher order.
        """
        largest_theta = np.maximum(-self.low, self.high)
        radius = float(np.linalg.norm(largest_theta[self.curvature > 0]))
        longest_row = float(np.linalg.norm(self.rows, axis=1).max())
        shift = 2 * len(self.low) * EPSILON * longest_row * radius
        continuous_costs = float(self.costs @ (self.kinds != STEP))
        return shift * (continuous_costs + LENGTHENING * abs(bound))
