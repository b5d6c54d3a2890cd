"""The kernel of the neighbour graph, under which two points are alike if a dense trail of points joins them."""

import numpy as np
from scipy import linalg, sparse

from ..limits import ROUNDING

NEIGHBOURS = 7
SOFTNESS = 0.03  # the less it is, the farther along the graph a point's influence reaches
SAME_POINT = 1e-12  # a squared distance, over the points' variance
AT_A_TIME = 500_000  # numbers, so that the search for neighbours stays in the cache


class GraphKernel:
    """(L + 0.03 I)⁻², scaled to a mean diagonal of 1, where L is the graph's normalised Laplacian.

    Each distinct training point is a node, joined to its nearest others. A new point takes the mean of its neighbours'
    rows of the kernel, so a classifier's value there is the mean of its values at them.
    """

    def __init__(self, points: np.ndarray, neighbours: int) -> None:
        self._centre = points.mean(axis=0)
        self._nodes, node_of = np.unique(points - self._centre, axis=0, return_inverse=True)
        self._node_of = node_of.ravel()
        self._lengths = np.einsum("ij,ij->i", self._nodes, self._nodes)
        self._count = max(1, min(neighbours, len(self._nodes) - 1))
        # With A = RᵀR, LAPACK gives the upper triangle of A⁻¹ in half the time of a general inverse.
        factor = linalg.cholesky(self._shifted_laplacian().T, overwrite_a=True, check_finite=False)
        inverse, _ = linalg.lapack.dpotri(factor, overwrite_c=True)
        inverse += np.triu(inverse, 1).T
        self._matrix = inverse @ inverse.T
        self._matrix /= self._matrix.diagonal().mean()

    def _shifted_laplacian(self) -> np.ndarray:
        size = len(self._nodes)
        nearest, _ = self._nearest(self._nodes, min(self._count + 1, size))
        edges = self._rows_at(nearest, np.ones(nearest.shape)).tolil()
        edges.setdiag(size == 1)
        edges = sparse.csr_array(edges + edges.T)
        scales = sparse.diags_array(edges.sum(axis=1) ** -0.5)
        return ((1 + SOFTNESS) * sparse.eye_array(size) - scales @ edges @ scales).toarray()

    def _rows_at(self, places: np.ndarray, entries: np.ndarray) -> sparse.csr_array:
        """A matrix with a column for each node, and in each row these entries at these places."""
        starts = np.arange(0, places.size + 1, places.shape[1])
        return sparse.csr_array((entries.ravel(), places.ravel(), starts), (len(places), len(self._nodes)))

    def _nearest(self, x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest nodes in order, and its squared distance to the first. A tie goes to the earlier node."""
        step = max(1, AT_A_TIME // len(self._nodes))
        places, distances = zip(*(self._nearest_of_few(x[at : at + step], count) for at in range(0, len(x), step)))
        return np.vstack(places), np.concatenate(distances)

    def _nearest_of_few(self, x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Inner products are fast, and narrow the choice. Differences are exact, and settle it."""
        rough = self._lengths - 2 * x @ self._nodes.T
        error = ROUNDING * (self._lengths.max() + np.einsum("ij,ij->i", x, x))
        reach = np.partition(rough, count - 1, axis=1)[:, count - 1] + error
        rows, nodes = np.nonzero(rough <= reach[:, None])
        exact = np.empty(len(rows))
        step = max(1, AT_A_TIME // x.shape[1])
        for at in range(0, len(rows), step):
            pairs = slice(at, at + step)
            exact[pairs] = ((self._nodes[nodes[pairs]] - x[rows[pairs]]) ** 2).sum(axis=1)
        order = np.lexsort((exact, rows))
        firsts = np.searchsorted(rows, np.arange(len(x)))
        return nodes[order[firsts[:, None] + np.arange(count)]], exact[order[firsts]]

    def _shares(self, x: np.ndarray) -> sparse.csr_array:
        """Each point as a mean of nodes: of its neighbours, or of itself alone if it is a node."""
        places, distances = self._nearest(x - self._centre, self._count)
        shares = np.full(places.shape, 1 / self._count)
        shares[distances <= SAME_POINT * self._lengths.mean()] = np.arange(self._count) == 0
        matrix = self._rows_at(places, shares)
        matrix.eliminate_zeros()
        return matrix

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.take(self._shares(x) @ self._matrix, self._node_of, axis=1)

    def times(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The kernel's rows at `x`, times weights of the training points, without forming those rows."""
        by_node = np.zeros((len(self._nodes), *weights.shape[1:]))
        np.add.at(by_node, self._node_of, weights)
        return self._shares(x) @ (self._matrix @ by_node)
