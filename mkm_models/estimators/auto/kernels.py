"""The kernels that are tried. No one of them suits all data, and the given labels tell which to trust."""

from dataclasses import dataclass

import numpy as np

from ...data import Similarity

WHITENING = 0.01  # an axis with less than this share of the first one's variance is not stretched to its full length
TINY = 1e-12


@dataclass(frozen=True)
class Recipe:
    name: str
    kernel: str
    axes: int | None = None  # only the first so many principal axes count
    whitened: bool = False
    width: float = 1.0  # gamma, times the mean squared distance
    neighbours: int = 7


RECIPES = (  # the cheapest first, in case time runs out
    Recipe("linear", "linear"),
    Recipe("rbf", "rbf", width=1.5),
    Recipe("rbf on 3 axes", "rbf", axes=3, width=2.0),
    Recipe("rbf on 10 axes", "rbf", axes=10, width=2.0),
    Recipe("whitened linear", "linear", whitened=True),
    Recipe("graph", "graph"),
    Recipe("sparser graph", "graph", neighbours=4),
)


class Kernel:
    """A recipe on given points: centred, scaled to a mean diagonal of 1, and raised by 1, which stands for a bias."""

    def __init__(self, recipe: Recipe, points: np.ndarray) -> None:
        self.recipe = recipe
        variances = points[:, : recipe.axes].var(axis=0)
        self._stretch = (variances + WHITENING * variances.max() + TINY) ** -0.5 if recipe.whitened else 1.0
        gamma = recipe.width / max(2 * variances.sum(), TINY)
        self._similarity = Similarity(recipe.kernel, self._view(points), gamma, neighbours=recipe.neighbours)
        self._means = np.zeros(len(points))
        self._scale = 1.0

    def _view(self, x: np.ndarray) -> np.ndarray:
        return x[:, : self.recipe.axes] * self._stretch

    def fitted(self) -> np.ndarray:
        """Settle the centre and the scale. Returns the matrix on the training points."""
        matrix = self._similarity.training()
        self._means = matrix.mean(axis=0)
        self._scale = 1 / max(matrix.diagonal().mean() - self._means.mean(), TINY)
        return self._normalised(matrix)

    def _normalised(self, matrix: np.ndarray) -> np.ndarray:
        matrix -= self._means
        matrix -= matrix.mean(axis=1, keepdims=True)
        matrix *= self._scale
        matrix += 1
        return matrix

    def __call__(self, x: np.ndarray, points: np.ndarray | None = None) -> np.ndarray:
        """As a problem's `kernel`, whose `points` are the training points."""
        return self._normalised(self._similarity(self._view(x)))

    def scores(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`self(x) @ weights`. Centring the weights does what centring each row of the kernel would."""
        centred = weights - weights.mean(axis=0)
        products = self._similarity.times(self._view(x), centred) - self._means @ centred
        return self._scale * products + weights.sum(axis=0)

    def __repr__(self) -> str:
        return f"<{self.recipe.name}>"
