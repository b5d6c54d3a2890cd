"""The sparse multipliers of a batch of nodes, as arrays."""

import itertools
from collections.abc import Sequence

import numpy as np

from .certificate_file import Node
from .walk import Broken

UNPAIRED = "its multipliers and points do not pair up"


class Multipliers:
    """The `points` and `multipliers` of many nodes, end to end. Those of a node with an `exponent` count in 2^exponent.

    Attributes:
        count: The number of nodes.
        places: Where each node is in the batch, for a message.
        owner: For each entry, whose it is.
        points: For each entry, its point.
        values: For each entry, its multiplier.
    """

    def __init__(self, nodes: Sequence[Node], size: int, places: Sequence[int] | np.ndarray | None = None) -> None:
        self.count = len(nodes)
        self.places = np.arange(len(nodes)) if places is None else np.asarray(places, int)
        lengths = np.array([len(node["points"]) for node in nodes], int)
        is_unpaired = lengths != [len(node["multipliers"]) for node in nodes]
        if is_unpaired.any():
            raise Broken(UNPAIRED, int(self.places[is_unpaired.argmax()]))
        self.owner = np.repeat(np.arange(len(nodes)), lengths)
        self.points = self._joined(nodes, "points", np.int64)
        exponents = np.array([node.get("exponent", 0) for node in nodes], np.int32)
        is_rounded = np.array(["exponent" in node for node in nodes], bool)
        self.values = np.ldexp(self._joined(nodes, "multipliers", float), exponents[self.owner])
        self._units = np.ldexp(is_rounded.astype(float), exponents)[self.owner]

        self.require((self.points >= 0) & (self.points < size) & np.isfinite(self.values), UNPAIRED)
        is_new_point = np.diff(np.sort(self.owner * size + self.points), prepend=-1) > 0
        self.require(is_new_point, UNPAIRED)

    def _joined(self, nodes: Sequence[Node], name: str, kind: type) -> np.ndarray:
        return np.fromiter(itertools.chain.from_iterable(node[name] for node in nodes), kind, len(self.owner))

    def require(self, holds: np.ndarray, cause: str) -> None:
        """Blame the node of the first entry at which `holds` is False."""
        if not holds.all():
            raise Broken(cause, int(self.places[self.owner[holds.argmin()]]))

    def put_under(self, caps: np.ndarray) -> None:
        """Require 0 ≤ value ≤ cap for each entry. One that was rounded up past its cap stands for the cap."""
        self.require((self.values >= 0) & (self.values <= caps + self._units), "a multiplier lies outside its box")
        self.values = np.minimum(self.values, caps)

    def sums(self, entries: np.ndarray) -> np.ndarray:
        """For each node, the sum over its entries."""
        return np.bincount(self.owner, entries, self.count)
