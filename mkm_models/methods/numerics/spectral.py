"""What the spectrum of a kernel says about its labellings: good places to start."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import linalg as sparse_linalg

from ...clock import Clock
from ...limits import TINY

DENSE_UP_TO = 500  # points; beyond them a few eigenvectors come from Lanczos's method
LANCZOS_TOLERANCE = 1e-6
EXACT_UP_TO = 4000  # points; beyond them its dozens of products would outlast a short time limit,
SAMPLE = 1500  # so the eigenvectors of so many points are extended to the others

NEIGHBOURS = (3, 6, 12)  # of a point, in each graph that is tried
LARGE = 1500  # points, from which only one graph is tried
NEIGHBOURS_IF_LARGE = (10,)
BACKGROUND = 1e-4  # the weight that joins each point to all others, so that the graph is connected
ANCHOR = 1e3  # how firmly a given label holds its point
INVERSE_ITERATIONS = 60


def top_vectors(matrix: np.ndarray, count: int) -> np.ndarray:
    """The eigenvectors of the largest eigenvalues, as rows, the largest first. On many points they are estimates."""
    size = len(matrix)
    if size > EXACT_UP_TO:  # Nyström's method
        sample = np.random.default_rng(0).permutation(size)[:SAMPLE]
        extended = top_vectors(matrix[np.ix_(sample, sample)], count) @ matrix[sample]
        return extended / np.maximum(np.linalg.norm(extended, axis=1, keepdims=True), TINY)
    if size > DENSE_UP_TO and matrix.any():
        start = np.random.default_rng(0).normal(size=size)
        _, vectors = sparse_linalg.eigsh(matrix, count, which="LA", v0=start, tol=LANCZOS_TOLERANCE)
    else:
        _, vectors = linalg.eigh(matrix, subset_by_index=[max(0, size - count), size - 1])
        if vectors.shape[1] < min(count, size):  # LAPACK's subset driver can miss tied eigenvalues
            vectors = np.linalg.eigh(matrix).eigenvectors[:, -count:]
    return vectors[:, ::-1].T


def _neighbour_graph(gram: np.ndarray, neighbours: int) -> sparse.csc_matrix:
    """Each point joined to itself and its nearest others, in the kernel's own metric."""
    count = min(neighbours + 1, len(gram))
    diagonal = gram.diagonal().copy()
    nearest = np.empty((len(gram), count), int)
    for point, row in enumerate(gram):
        distances = diagonal - 2 * row  # squared, and less a constant
        nearest[point] = np.argpartition(distances, count - 1)[:count]
    sources = np.repeat(np.arange(len(gram)), count)
    graph = sparse.csc_matrix((np.ones(nearest.size), (sources, nearest.ravel())), gram.shape)
    return graph + graph.T


def _fiedler_vector(laplacian: sparse.spmatrix, degrees: np.ndarray) -> np.ndarray:
    """By inverse iteration, kept clear of the constant vector."""
    solve = sparse_linalg.factorized(laplacian.tocsc())
    vector = np.random.default_rng(0).normal(size=len(degrees))
    for _ in range(INVERSE_ITERATIONS):
        vector = solve(degrees * (vector - np.average(vector, weights=degrees)))
        vector /= np.abs(vector).max() or 1.0
    return vector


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
            anchored = laplacian + sparse.diags(ANCHOR * np.abs(given))
            spread = sparse_linalg.spsolve(anchored.tocsc(), ANCHOR * given)
            yield spread
            yield spread - np.median(spread)
        fiedler = _fiedler_vector(laplacian, degrees)
        yield fiedler
        yield fiedler - np.median(fiedler)
