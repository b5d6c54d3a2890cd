"""Linear algebra and polyhedral cones in whole numbers. Arrays hold Python's integers, so nothing overflows."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..limits import require
from .work import Work

SIMPLE_DENOMINATOR = 10**5
ROUNDING_OF_DATA = 1e-14  # relative; a float this close to a simple fraction stands for it
BATCH = 256  # rays whose neighbours are sought at once


def fraction(value: float) -> Fraction:
    """The number that the user meant: 1/3 for 0.3333333333333333, and otherwise the decimal that the float prints."""
    if value == int(value):
        return Fraction(int(value))
    simple = Fraction(value).limit_denominator(SIMPLE_DENOMINATOR)
    return simple if abs(float(simple) - value) <= ROUNDING_OF_DATA * abs(value) else Fraction(repr(float(value)))


def whole(values: Iterable[Fraction | int]) -> np.ndarray:
    """The smallest positive multiple of a vector that has whole entries."""
    entries = list(values)
    multiple = math.lcm(*(entry.denominator for entry in entries))
    return _reduced(np.array([[int(entry * multiple) for entry in entries]], dtype=object))[0]


def _reduced(vectors: np.ndarray) -> np.ndarray:
    divisors = np.array([math.gcd(*vector) or 1 for vector in vectors.tolist()], dtype=object)
    return vectors // divisors[:, None]


def _identity(size: int) -> np.ndarray:
    return np.eye(size, dtype=int).astype(object)


def _cancelled(vectors: np.ndarray, values: np.ndarray, pivot: np.ndarray, pivot_value: int) -> np.ndarray:
    """The vectors, each with as much of `pivot` as takes its value to 0. `pivot_value` is positive."""
    changed = np.flatnonzero(values)
    result = vectors.copy()
    result[changed] = _reduced(pivot_value * vectors[changed] - values[changed, None] * pivot)
    return result


class Span:
    """The linear span of the vectors added so far, kept as a basis of the `equations` that they all satisfy."""

    def __init__(self, size: int) -> None:
        self.equations = _identity(size)
        self.rank = 0

    def add(self, vector: np.ndarray) -> np.ndarray | None:
        """If the vector is new to the span, returns the equation that was given up, signed to be positive on it."""
        values = self.equations @ vector
        broken = np.flatnonzero(values)
        if not len(broken):
            return None
        first = broken[0]
        pivot = self.equations[first] if values[first] > 0 else -self.equations[first]
        self.equations = np.delete(_cancelled(self.equations, values, pivot, abs(values[first])), first, axis=0)
        self.rank += 1
        return pivot


class Generators(NamedTuple):
    """A cone is the non-negative combinations of its `rays`, plus any combination of its `lines`."""

    rays: np.ndarray
    lines: np.ndarray
    tight: np.ndarray  # for each ray and each row, whether the row is 0 on the ray


def generators(rows: np.ndarray, work: Work, what: str) -> Generators:
    """The extreme rays and the lines of {y: rows @ y ≥ 0}, by the double description method of Motzkin et al.

    It begins with all of space, and cuts by one row at a time. `what` names the rays, for progress and a refusal.
    """
    count, size = rows.shape
    span = Span(size)
    rays = np.zeros((0, size), dtype=object)
    tight = np.zeros((0, count), bool)
    for step, row in enumerate(rows):
        work.keep_time()
        work.say(f"listing {what}: {len(rays):,} after step {step:,} of {count:,}")
        values = rays @ row
        halved_line = span.add(row)
        if halved_line is not None:
            rays = np.vstack([_cancelled(rays, values, halved_line, halved_line @ row), halved_line])
            tight[:, step] = True
            tight = np.vstack([tight, np.arange(count) < step])
            continue
        new_rays, new_tight = _crossings(rays, tight, values, span.rank - 2, work, what)
        new_tight[:, step] = True
        tight[:, step] = values == 0
        kept = values >= 0
        rays = np.vstack([rays[kept], new_rays])
        tight = np.vstack([tight[kept], new_tight])
    return Generators(rays, span.equations, tight)


def cancelling_multipliers(matrix: np.ndarray, work: Work) -> np.ndarray:
    """The extreme rays of {λ ≥ 0: λᵀ matrix = 0}: each way to add up rows so that all of these columns cancel.

    This is Fourier and Motzkin's elimination, which keeps only the sums that no smaller set of rows gives.
    """
    count, size = matrix.shape
    rays = np.hstack([_identity(count), matrix])  # the multipliers, and what their sum has left of each column
    tight = ~np.eye(count, dtype=bool)
    waiting = list(range(count, count + size))
    for step in range(size):
        work.keep_time()
        work.say(f"projecting: {len(rays):,} rows after {step:,} of {size:,} variables")
        pairs = (rays[:, waiting] > 0).sum(axis=0) * (rays[:, waiting] < 0).sum(axis=0)
        values = rays[:, waiting.pop(int(pairs.argmin()))]
        new_rays, new_tight = _crossings(rays, tight, values, count - step - 2, work, "rows of a projection")
        rays = np.vstack([rays[values == 0], new_rays])
        tight = np.vstack([tight[values == 0], new_tight])
    return rays[:, :count]


def _crossings(
    rays: np.ndarray, tight: np.ndarray, values: np.ndarray, least_shared: int, work: Work, what: str
) -> tuple[np.ndarray, np.ndarray]:
    """Where a hyperplane meets the edges between rays on its two sides, and the rows that are tight there.

    Two rays span an edge if no third is tight on all the rows that they share. That takes `least_shared` rows.
    """
    is_above = values > 0
    below = np.flatnonzero(values < 0)
    incidence = tight.astype(np.float32)  # counts of rows are exact in floats, and a product of matrices is fast
    above_ends: list[int] = []
    below_ends: list[int] = []
    for start in range(0, len(below), BATCH):
        batch = below[start : start + BATCH]
        for ray, shared in zip(batch.tolist(), incidence[batch] @ incidence.T):
            work.keep_time()
            near = np.flatnonzero(shared >= least_shared)
            on_ray = incidence[near][:, tight[ray]]
            is_candidate = is_above[near]
            candidates = near[is_candidate]
            holders = (on_ray[is_candidate] @ on_ray.T == shared[candidates, None]).sum(axis=1)
            neighbours = candidates[holders == 2].tolist()
            above_ends += neighbours
            below_ends += [ray] * len(neighbours)
            amount = len(rays) - len(below) + len(above_ends)
            require("MKM_MAX_FACETS", amount, f"there are {{}} or more {what} on the way", "Use a smaller instance")
    crossings = values[above_ends, None] * rays[below_ends] - values[below_ends, None] * rays[above_ends]
    return _reduced(crossings), tight[above_ends] & tight[below_ends]
