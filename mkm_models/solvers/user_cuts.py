"""The user's valid rows: when they are asked for, how many were added, and whether the answer refutes one."""

from functools import partial

import numpy as np

from ..standard import Form
from ..standard.checks import TOLERANCE, row_violations
from .base import Separator


class UserCuts:
    """Stands between a solver's tree and the separators, and keeps the rows of each family."""

    def __init__(self, form: Form, separators: dict[str, Separator]) -> None:
        self.form = form
        self._separators = separators
        self._added: dict[str, list[Form]] = {name: [] for name in separators}

    @property
    def separators(self) -> dict[str, Separator]:
        """To give to the back end."""
        return {name: partial(self._separate, name) for name in self._separators}

    def _is_fractional(self, x: np.ndarray) -> bool:
        """With SOS constraints or indicators, a point with whole values may still be no solution."""
        distance = np.abs(x - np.round(x))[self.form.integer]
        return bool(self.form.sos or self.form.indicators or (distance > TOLERANCE).any())

    def _separate(self, name: str, x: np.ndarray) -> Form:
        if not self._is_fractional(x):
            return self.form.with_rows([])
        rows = self._separators[name](x)
        if rows.rows:
            self._added[name].append(rows)
        return rows

    @property
    def counts(self) -> dict[str, int]:
        return {name: sum(len(rows.rows) for rows in rounds) for name, rounds in self._added.items()}

    def refuted_by(self, solution: np.ndarray) -> str | None:
        """A family that gave a row which this feasible point violates, and which is therefore not valid."""
        for name, rounds in self._added.items():
            if any(row_violations(rows, solution).max() > TOLERANCE for rows in rounds):
                return name
        return None
