"""A problem's similarity from its options, and what a positive semidefinite one allows."""

from typing import Any

import numpy as np

from ..data import Dataset, Similarity
from ..errors import InputError
from ..limits import require_coefficients
from ..spelling import option

WIDTH_FACTORS = (0.25, 1.0, 4.0, 16.0, 64.0)  # times the default gamma of 1 / features
NOISE = 1e-11  # an eigenvalue below this share of the largest is rounding error
ASYMMETRY = 1e-6  # by how much, relative to its largest entry, a user's kernel may miss being symmetric and PSD


def similarity_of(data: Dataset, kernel: Any, gamma: float | None, degree: int, neighbours: int = 5) -> Similarity:
    columns = None
    if kernel == "precomputed":
        if data.transform.scaling != "none":
            raise InputError(f"a precomputed similarity cannot be scaled; leave out {option('scale')}")
        serial = int(data.transform.libsvm and data.transform.columns[0] == "0")  # LIBSVM numbers the rows there
        width = data.x.shape[1] - serial
        if width != data.source_rows:
            raise InputError(
                f"a precomputed similarity needs one column for each of the {data.source_rows} rows, beside the "
                f"label; there are {width}"
            )
        columns = data.rows + serial
    return Similarity(kernel, data.x, 1 / data.x.shape[1] if gamma is None else gamma, degree, neighbours, columns)


def kernel_matrix(similarity: Similarity, model: str) -> np.ndarray:
    """The training matrix of a similarity that has to be a kernel."""
    if similarity.kernel == "knn":
        raise InputError(f"{model} needs a positive semidefinite kernel, which knn is not; nmkm takes any similarity")
    matrix = similarity.training()
    if similarity.kernel not in ("rbf", "linear", "poly"):
        room = ASYMMETRY * np.abs(matrix).max()
        if np.abs(matrix - matrix.T).max() > room or np.linalg.eigvalsh(matrix)[0] < -room * len(matrix):
            raise InputError(f"{model} needs a symmetric positive semidefinite kernel; nmkm takes any similarity")
    return (matrix + matrix.T) / 2


def feature_map(matrix: np.ndarray) -> np.ndarray:
    """Φ with ΦΦᵀ = K, from K's eigenvectors: largest first, each with a fixed sign, and none for rounding noise."""
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > NOISE * max(values[-1], 1e-300))[::-1]
    if not len(kept):
        return np.zeros((len(matrix), 1))
    vectors = vectors[:, kept]
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(kept))])
    return vectors * np.sqrt(values[kept])


def expansion(features: np.ndarray, w: np.ndarray) -> np.ndarray:
    """The α with Φᵀα = w, for a Φ from `feature_map`, whose columns are orthogonal."""
    return features @ (w / np.maximum((features**2).sum(axis=0), np.finfo(float).tiny))


def require_dense_model(problem: Any) -> None:
    """Refuse a kernel model that is too large before its matrix is computed, let alone its rows."""
    if problem.kernel in ("rbf", "poly"):
        require_coefficients(len(problem.data) ** 2)


def width_grid(data: Dataset, kernel: Any) -> dict[str, list[Any]]:
    """The RBF widths that `tune` tries. The papers give none."""
    return {"gamma": [factor / data.x.shape[1] for factor in WIDTH_FACTORS]} if kernel == "rbf" else {}
