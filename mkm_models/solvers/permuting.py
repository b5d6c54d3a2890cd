"""The same model with its rows and columns in a random order, which shows how much of a solver's time is luck."""

from dataclasses import replace

import numpy as np

from ..standard import Form
from .base import Outcome, Scaling, Separator, Settings


class Permutation:
    """Column k moves to `place[k]`, and row r of the shuffled model is row `row_order[r]` of the original."""

    def __init__(self, form: Form, seed: int) -> None:
        generator = np.random.default_rng(seed)
        self.place = generator.permutation(form.size)  # first, so that it stays the same as rows are added
        self.column_order = np.argsort(self.place)
        self.row_order = generator.permutation(len(form.rows))

    def _moved(self, form: Form) -> Form:
        return form.with_columns(self.place, len(self.place))

    def _separator(self, separate: Separator) -> Separator:
        return lambda x: self._moved(separate(x[self.place]))

    def form(self, original: Form) -> Form:
        shuffled = self._moved(original.with_rows(self.row_order))
        return replace(shuffled, matrix=shuffled.matrix.sorted_indices())

    def settings(self, original: Settings) -> Settings:
        scaling = original.scaling
        if scaling is not None:
            scaling = Scaling(scaling.rows[self.row_order], scaling.bounds[self.column_order], scaling.cones)
        return replace(
            original,
            start=None if original.start is None else original.start[self.column_order],
            separate=None if original.separate is None else self._separator(original.separate),
            cuts={name: self._separator(separate) for name, separate in original.cuts.items()},
            scaling=scaling,
            permutation=None,
        )

    def undo(self, shuffled: Outcome) -> Outcome:
        x = None if shuffled.x is None else shuffled.x[self.place]
        duals = None if shuffled.duals is None else shuffled.duals[np.argsort(self.row_order)]
        return replace(shuffled, x=x, duals=duals)
