"""The kernel of the neighbour graph, under which two points are alike if a dense trail of points joins them."""

import numpy as np
from scipy import linalg

from ..limits import ROUNDING

NEIGHBOURS = 7
SOFTNESS = 0.03  # the less it is, the farther along the graph a point's influence reaches
SAME_POINT = 1e-12  # a squared distance, over the points' variance


class GraphKernel:
    """(L + 0.03 I)⁻², scaled to a mean diagonal of 1, where L is the graph's normalised Laplacian.

    Each distinct training point is a node, joined to its nearest others. A new point takes the mean of its neighbours'
    rows of the kernel, so a classifier's value there is the mean of its values at them.
    """

    def __init__(self, points: np.ndarray, neighbours: int) -> None:
        self._centre = points.mean(axis=0)
        self._nodes, self._node_of = np.unique(points - self._centre, axis=0, return_inverse=True)
        self._lengths, size = np.einsum("ij,ij->i", self._nodes, self._nodes), len(self._nodes)
        self._count = max(1, min(neighbours, size - 1))
        matrix = np.zeros((size, size))
        np.put_along_axis(matrix, self._nearest(self._nodes, min(self._count + 1, size))[0], 1, axis=1)
        np.fill_diagonal(matrix, size == 1)
        matrix = matrix + matrix.T
        scales = matrix.sum(axis=1) ** -0.5
        matrix *= -np.outer(scales, scales)
        matrix.flat[:: size + 1] += 1 + SOFTNESS
        inverse = linalg.inv(matrix, overwrite_a=True)
        self._matrix = inverse @ inverse.T
        self._matrix /= self._matrix.diagonal().mean()

    def _nearest(self, x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest nodes in order, and its squared distance to the first. A tie goes to the earlier node.

        Inner products are fast, and narrow the choice. Differences are exact, and settle it.
        """
        places, distances = np.empty((len(x), count), int), np.empty(len(x))
        for at, (point, rough) in enumerate(zip(x, self._lengths - 2 * x @ self._nodes.T)):
            error = ROUNDING * (self._lengths.max() + point @ point)
            near = np.flatnonzero(rough <= np.partition(rough, count - 1)[count - 1] + error)
            exact = ((self._nodes[near] - point) ** 2).sum(axis=1)
            places[at], distances[at] = near[np.argsort(exact, kind="stable")[:count]], exact.min()
        return places, distances

    def __call__(self, x: np.ndarray) -> np.ndarray:
        places, distances = self._nearest(x - self._centre, self._count)
        is_node = distances <= SAME_POINT * self._lengths.mean()
        rows = self._matrix[places[:, 0]]
        for at in np.flatnonzero(~is_node):
            rows[at] = self._matrix[places[at]].mean(axis=0)
        return np.take(rows, self._node_of.ravel(), axis=1)
