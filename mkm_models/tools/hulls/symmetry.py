"""Which facets differ only by a renumbering of the variables that leaves the set of points as it is."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..work import Work

MOST_STEPS = 5_000  # of the search for one renumbering. One that is missed only leaves two groups apart


def orbits(points: np.ndarray, tight: np.ndarray, kinds: Sequence[str], work: Work) -> np.ndarray:
    """A group's number for each facet. `tight` has the points on each facet, and `kinds` the name of each variable.

    A facet is known by its points, so this does not depend on how a lower-dimensional hull writes it.
    """
    point_number = {tuple(point): number for number, point in enumerate(points.tolist())}
    facet_number = {on_facet.tobytes(): number for number, on_facet in enumerate(tight)}
    links = sparse.identity(len(tight), format="csr")
    for renumbering in _Search(points, ["", *kinds], work).generators():
        images = [point_number.get(tuple(point), -1) for point in points[:, renumbering].tolist()]
        if min(images) >= 0:  # the search compares hashes, and this is the exact test
            targets = [facet_number[on_facet.tobytes()] for on_facet in tight[:, images]]
            links += sparse.csr_matrix((np.ones(len(tight)), (np.arange(len(tight)), targets)), links.shape)
    return connected_components(links, directed=False)[1]


class _Search:
    """Backtracking over the images of the columns. The points, cut to the columns so far, must stay the same set."""

    def __init__(self, points: np.ndarray, kinds: Sequence[str], work: Work) -> None:
        self.work = work
        self.size = len(kinds)
        random = np.random.default_rng(0)
        distinct, codes = np.unique(points, return_inverse=True)
        self.codes = random.integers(2**63, size=len(distinct), dtype=np.uint64)[codes.reshape(points.shape)]
        self.weights = random.integers(2**63, size=self.size, dtype=np.uint64)
        self.hashes = np.cumsum(self.codes * self.weights, axis=1)  # of each point's first columns
        self.sorted_hashes = np.sort(self.hashes, axis=0)
        looks = [(kind, np.sort(column).tobytes()) for kind, column in zip(kinds, self.codes.T)]
        self.alike = [[other for other in range(self.size) if looks[other] == look] for look in looks]
        self.steps = 0

    def generators(self) -> list[list[int]]:
        """For each column from the last, renumberings that fix those before it and take it wherever it can go."""
        found: list[list[int]] = []
        orbit_of = np.arange(self.size)
        for column in range(self.size - 1, 0, -1):
            self.work.say(f"looking for symmetries: {len(found)} so far")
            for image in self.alike[column]:
                if image > column and orbit_of[image] != orbit_of[column]:
                    self.steps = 0
                    renumbering = self._extended(list(range(column)), image, self.hashes[:, column - 1])
                    if renumbering is not None:
                        found.append(renumbering)
                        for source, target in enumerate(renumbering):
                            orbit_of[orbit_of == orbit_of[target]] = orbit_of[source]
        return found

    def _extended(self, images: list[int], image: int, hashes: np.ndarray) -> list[int] | None:
        column = len(images)
        self.steps += 1
        if self.steps > MOST_STEPS or self.work.clock.expired:
            return None
        hashes = hashes + self.codes[:, image] * self.weights[column]
        if not np.array_equal(np.sort(hashes), self.sorted_hashes[:, column]):
            return None
        images = [*images, image]
        if len(images) == self.size:
            return images
        for following in self.alike[column + 1]:
            found = None if following in images else self._extended(images, following, hashes)
            if found is not None:
                return found
        return None
