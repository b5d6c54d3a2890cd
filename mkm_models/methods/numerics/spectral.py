"""What the spectrum of a kernel says about its labellings: good places to start."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import linalg as sparse_linalg

from ...clock import Clock

DENSE_UP_TO = 500  # points; beyond them a few eigenvectors come from Lanczos's method
NEIGHBOURS, NEIGHBOURS_IF_LARGE, LARGE = (3, 6, 12), (10,), 1500
BACKGROUND = 1e-4  # the weight that joins each point to all others, so that the graph is connected
ANCHOR = 1e3  # how firmly a given label holds its point


def top_vectors(matrix: np.ndarray, count: int) -> np.ndarray:
    """The eigenvectors of the largest eigenvalues, as rows."""
    size = len(matrix)
    if size > DENSE_UP_TO and matrix.any():
        start = np.random.default_rng(0).normal(size=size)
        return sparse_linalg.eigsh(matrix, count, which="LA", v0=start, tol=1e-6)[1][:, ::-1].T
    vectors = linalg.eigh(matrix, subset_by_index=[max(0, size - count), size - 1])[1]
    if vectors.shape[1] < min(count, size):  # LAPACK's subset driver can miss tied eigenvalues
        vectors = np.linalg.eigh(matrix)[1][:, -count:]
    return vectors[:, ::-1].T


def _neighbour_graph(gram: np.ndarray, neighbours: int) -> sparse.csc_matrix:
    """Each point joined to itself and its nearest others, in the kernel's own metric."""
    size, count = len(gram), min(neighbours + 1, len(gram))
    nearest = np.array([np.argpartition(gram.diagonal() - 2 * row, count - 1)[:count] for row in gram])
    graph = sparse.csc_matrix((np.ones(nearest.size), (np.repeat(np.arange(size), count), nearest.ravel())), gram.shape)
    return graph + graph.T


def graph_scores(gram: np.ndarray, given: np.ndarray, clock: Clock) -> Iterator[np.ndarray]:
    """From neighbour graphs: the given labels spread along them, and their Fiedler vectors."""
    size = len(gram)
    for neighbours in NEIGHBOURS if size < LARGE else NEIGHBOURS_IF_LARGE:
        if not clock.allows_decomposing(size // 2):  # in many dimensions the graph's factors are nearly dense
            return
        graph = _neighbour_graph(gram, neighbours)
        degrees = np.asarray(graph.sum(axis=1)).ravel() + BACKGROUND
        laplacian = sparse.diags(degrees) - graph
        if given.any():
            spread = sparse_linalg.spsolve((laplacian + sparse.diags(ANCHOR * np.abs(given))).tocsc(), ANCHOR * given)
            yield spread
            yield spread - np.median(spread)
        vector, solve = np.random.default_rng(0).normal(size=size), sparse_linalg.factorized(laplacian.tocsc())
        for _ in range(60):  # inverse iteration, kept clear of the constant vector
            vector = solve(degrees * (vector - np.average(vector, weights=degrees)))
            vector /= np.abs(vector).max() or 1.0
        yield vector
        yield vector - np.median(vector)
