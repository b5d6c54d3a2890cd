"""Seeded point sets, most of them after the pictures of Xu et al. Each has two classes of equal size."""

import numbers
from collections.abc import Callable

import numpy as np

from ..errors import InputError
from ..limits import require
from .dataset import Dataset, generator
from .read import from_arrays

ROOM_OF_VALUE = 10  # in cells of MKM_MAX_CELLS, with the copies that are made on the way
_Shape = Callable[[int, int], tuple[np.ndarray, np.ndarray]]


def _arc(count: int, radius: float, turn: float = 1.0) -> np.ndarray:
    angles = np.linspace(0, 2 * np.pi * turn, count, endpoint=turn < 1)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _strokes(count: int, *segments: tuple[float, float, float, float]) -> np.ndarray:
    """Points evenly spaced along line segments."""
    ends = np.array(segments, dtype=float)
    lengths = np.hypot(*(ends[:, 2:] - ends[:, :2]).T)
    along = (np.arange(count) + 0.5) / count * lengths.sum()
    which = np.searchsorted(np.cumsum(lengths), along)
    share = ((along - (np.cumsum(lengths) - lengths)[which]) / lengths[which])[:, None]
    return (1 - share) * ends[which, :2] + share * ends[which, 2:]


def _letters(first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
    a = _strokes(first, (-1.2, -1, -0.5, 1), (-0.5, 1, 0.2, -1), (-0.9, -0.2, -0.1, -0.2))
    return a, _strokes(second, (0.9, -1.6, 0.9, 1.6), (0.6, 1.6, 1.2, 1.6), (0.6, -1.6, 1.2, -1.6))


def _joined_circles(first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
    """Two rings and a bridge of points between them, each half of which belongs to the ring that it touches."""
    half = min(first, second) // 12
    outer = np.vstack([_arc(first - half, 1.0), _strokes(half, (1.0, 0, 0.65, 0))])
    return outer, np.vstack([_arc(second - half, 0.3), _strokes(half, (0.3, 0, 0.65, 0))])


def _with_outliers(first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
    stray = first // 10
    return np.repeat([[-1.0, 0.0], [8.0, 4.0]], [first - stray, stray], axis=0), np.tile([1.0, 0.0], (second, 1))


# The noiseless classes, and the default standard deviation of the noise.
GENERATORS: dict[str, tuple[_Shape, float]] = {
    "gaussians": (lambda m, n: (np.tile([-1.0, 0.0], (m, 1)), np.tile([1.0, 0.0], (n, 1))), 0.4),
    "circles": (lambda m, n: (_arc(m, 1.0), _arc(n, 0.3)), 0.05),
    "outliers": (_with_outliers, 0.8),
    "ai": (_letters, 0.03),
    "joined-circles": (_joined_circles, 0.03),
    "moons": (lambda m, n: (_arc(m, 1.0, 0.5), [1.0, 0.5] - _arc(n, 1.0, 0.5)), 0.05),
}


def generate(name: str, size: int = 60, noise: float | None = None, seed: int = 0, *, features: int = 2) -> Dataset:
    """Make a labelled set of points, in random order.

    Args:
        name: `gaussians`, `circles`, `ai`, `joined-circles`, `moons`, or `outliers`. The last is two overlapping
            classes, with a tenth of one class far behind the other.
        size: The number of points.
        noise: The standard deviation of the noise, if not the shape's usual one.
        seed: The same seed gives the same points.
        features: The shape lies in two of them. The others are noise, and then all are rotated.

    Returns:
        The points as a `Dataset`, with the classes -1 and 1.
    """
    if name not in GENERATORS:
        raise InputError(f"unknown generator {name!r}; choose from {', '.join(GENERATORS)}")
    if not isinstance(features, numbers.Integral) or features < 2:
        raise InputError(f"a generator needs at least 2 features; got {features}")
    if not isinstance(size, numbers.Integral) or size < 2 or not 0 <= (noise or 0) < np.inf:
        raise InputError(f"a generator needs a size of at least 2 and noise of at least 0; got {size} and {noise}")
    require("MKM_MAX_CELLS", ROOM_OF_VALUE * features * size, "so many points need the room of {} cells")
    shape, usual = GENERATORS[name]
    rng = generator(seed)
    x = np.zeros((size, features))
    x[:, :2] = np.vstack(shape(size // 2, size - size // 2))
    x += rng.normal(0, usual if noise is None else noise, x.shape)
    order = rng.permutation(size)
    if features > 2:
        x = x @ np.linalg.qr(rng.normal(size=(features, features)))[0]
    return from_arrays(x[order], np.where(order < size // 2, -1, 1))
