"""Weights on the rows' losses, from the data and from the classes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from ...core.parameters import knowledge
from ...core.problem import Problem
from ...data.formats.frames import label_cells
from ...errors import InputError
from ...limits import LARGEST_WEIGHT
from ...spelling import option


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Weighted(Problem):
    """A problem that multiplies each row's loss by its entry of `row_weights`. Any other refuses weighted data."""

    takes_weights = True
    keeps_weightless_rows: ClassVar[bool] = False  # otherwise a weight of 0 leaves the row out
    class_weight: str | Mapping[str, float] | Mapping[int, float] | None = knowledge(
        "balanced, or weights by class, as in yes=10,no=1"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.class_weight is not None:
            if not self.data.y.any():
                raise InputError(f"{option('class_weight')} weighs labelled rows, and there are none")
            self._set("class_weight", "balanced" if self.class_weight == "balanced" else self._named_weights())
        weights = self.data.sample_weight
        if weights is not None and not weights.any():
            raise InputError("every row has a weight of zero")
        if weights is not None and not weights.all() and not self.keeps_weightless_rows:
            notes = (*self.data.notes, f"{(weights == 0).sum()} rows of weight 0 left out")
            self._set("data", replace(self.data.take(weights > 0), notes=notes))
        if self.supervised:
            self._need_both_classes()

    def _named_weights(self) -> dict[str, float]:
        given = self.class_weight
        classes = self.data.classes
        usage = f"{option('class_weight')} takes balanced, or positive weights for {classes[0]!r} and {classes[1]!r}"
        try:
            if isinstance(given, str):
                pairs = [part.rsplit("=", 1) for part in given.split(",")]
                named = {name.strip(): float(weight) for name, weight in pairs}
            else:
                named = {label_cells([name])[0]: float(weight) for name, weight in (given or {}).items()}
        except (AttributeError, TypeError, ValueError):
            raise InputError(f"{usage}; got {given}") from None
        if not named.keys() <= set(classes) or not all(0 < weight <= LARGEST_WEIGHT for weight in named.values()):
            raise InputError(f"{usage}; got {given}")
        return {name: named.get(name, 1.0) for name in classes}

    @cached_property
    def multiplicity(self) -> np.ndarray:
        """How many rows each row stands for: the data's weights, or ones."""
        return np.ones(len(self.data)) if self.data.sample_weight is None else self.data.sample_weight

    @cached_property
    def row_weights(self) -> np.ndarray:
        """`multiplicity`, times the weight of a labelled row's class. `balanced` gives the classes equal totals."""
        weights = self.multiplicity.copy()
        y = self.data.y
        for label, name in zip((-1, 1), self.data.classes):
            total = math.fsum(self.multiplicity[y == label])
            if isinstance(self.class_weight, Mapping):
                weights[y == label] *= self._named_weights()[name]
            elif self.class_weight == "balanced" and total:
                weights[y == label] *= math.fsum(self.multiplicity[y != 0]) / 2 / total
        return weights

    @cached_property
    def is_weighted(self) -> bool:
        return bool((self.row_weights != 1).any())

    def weights_at(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray | None:
        """Some of `row_weights`, or None if no row has a weight."""
        return self.row_weights[rows] if self.is_weighted else None
