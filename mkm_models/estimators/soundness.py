"""A classifier's training rows, and whether its answer on them is of any use. No hidden label is seen."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.solution import Solution
from ..data import Dataset
from .base import dataset
from .targets import UNLABELLED

ENOUGH_UNLABELLED = 20  # rows, from which their classes alone are looked at
NEXT_TO_NONE = 0.04  # a class that gets less than this share of the rows that its labels suggest is missing
NEGLIGIBLE = 0.01  # a class with less than this share of the labelled rows' weight may be missing
GOOD = 0.6  # the share of the way from the larger class's accuracy to 1
CLEARLY = 0.1  # of accuracy


@dataclass(frozen=True)
class Rows:
    x: np.ndarray
    places: np.ndarray  # of each row's class, or UNLABELLED
    count: int  # of the classes
    weights: np.ndarray | None = None
    by_class: np.ndarray | None = None  # the classes' weights
    links: object = None

    @property
    def known(self) -> np.ndarray:
        return self.places != UNLABELLED

    @property
    def signs(self) -> np.ndarray:
        return np.where(self.known, 2 * self.places - 1, 0)

    @property
    def sizes(self) -> np.ndarray:
        return np.ones(len(self.x)) if self.weights is None else self.weights

    @property
    def row_weights(self) -> np.ndarray:
        return self.sizes * (1 if self.by_class is None else np.where(self.known, self.by_class[self.places], 1))

    @property
    def class_totals(self) -> np.ndarray:
        return np.bincount(self.places[self.known], self.row_weights[self.known], self.count)

    @property
    def is_lopsided(self) -> bool:
        """Whether one class has next to all of the weight, so that accuracy tells nothing."""
        return bool(self.class_totals.max() >= (1 - NEGLIGIBLE) * self.class_totals.sum())

    @property
    def data(self) -> Dataset:
        return dataset(self.x, self.signs, self.weights)

    @property
    def class_weight(self) -> dict[int, float] | None:
        """As a two-class problem takes it."""
        return None if self.by_class is None else dict(zip((-1, 1), self.by_class.tolist()))

    def thinned(self, most: int) -> "Rows":
        """About so many labelled rows, evenly spaced within each class."""
        step = math.ceil(len(self.x) / most)
        kept = np.sort(np.concatenate([np.flatnonzero(self.places == at)[::step] for at in range(self.count)]))
        weights = None if self.weights is None else self.weights[kept]
        return Rows(self.x[kept], self.places[kept], self.count, weights, self.by_class)

    def balanced(self) -> "Rows":
        """With the class weights that give all classes the same total."""
        totals = replace(self, by_class=None).class_totals
        return replace(self, by_class=totals.mean() / totals)


class Verdict(NamedTuple):
    flaw: str | None
    accuracy: float  # on the labelled rows
    is_good: bool
    lesser_accuracy: float  # the lower of that, and of the same without each row's own term


def _scores(rows: Rows, solution: Solution) -> tuple[np.ndarray, np.ndarray]:
    """f at the rows; and f without each row's own term, which is how a kernel sees a new row."""
    found = solution.classifier
    assert found is not None
    f = found(rows.x)
    if found.similarity is None or found.similarity.kernel != "rbf":
        return f, f
    own: dict[bytes, float] = {}
    for point, weight in zip(found.similarity.points, found.weights.tolist()):
        own[point.tobytes()] = own.get(point.tobytes(), 0.0) + weight
    return f, f - np.array([own.get(point.tobytes(), 0.0) for point in rows.x])


def _classes(columns: tuple[np.ndarray, ...]) -> np.ndarray:
    return (columns[0] >= 0).astype(int) if len(columns) == 1 else np.argmax(columns, axis=0)


def judge(rows: Rows, solutions: list[Solution]) -> Verdict:
    """One solution for two classes, or else one for each class."""
    predicted, unseen = map(_classes, zip(*(_scores(rows, solution) for solution in solutions)))
    shares = rows.class_totals / rows.class_totals.sum()
    weights = rows.row_weights * rows.known
    accuracy = float(np.average(predicted == rows.places, weights=weights))
    unseen_accuracy = float(np.average(unseen == rows.places, weights=weights))
    hidden = rows.sizes * ~rows.known
    counted = hidden if np.count_nonzero(hidden) >= ENOUGH_UNLABELLED else rows.sizes
    got = np.min([np.bincount(classes, counted, rows.count) for classes in (predicted, unseen)], axis=0) / counted.sum()
    flaw = None
    if ((got < NEXT_TO_NONE * shares) & (shares > NEGLIGIBLE)).any():
        flaw = "gives nearly every row one class" if rows.count == 2 else "gives some class next to no row"
    elif accuracy <= shares.max() < 1 - NEGLIGIBLE:
        flaw = f"is right on only {accuracy:.0%} of its own labelled rows"
    elif (rows.by_class is not None or rows.is_lopsided) and unseen_accuracy < shares.max() - CLEARLY:
        flaw = "would cost more on new rows than always naming the heaviest class"
    is_good = not flaw and accuracy >= shares.max() + GOOD * (1 - shares.max())
    return Verdict(flaw, accuracy, is_good, min(accuracy, unseen_accuracy))
