"""One model laid over another, by the names of their variables and rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ...limits import ROUNDING
from ...standard import Form
from ...standard.form import OBJECTIVE
from ..formulation import Model

Key: TypeAlias = tuple[str, object]  # the name of an indexed component, and an index
MISSING = -1


def keys_of(members: Sequence[Model], block: Model) -> list[Key]:
    """Names as seen from inside `block`. What lies outside it gets a name that nothing of ours has."""
    prefix = "" if block.parent_block() is None else f"{block.name}."
    names: dict[int, str] = {}
    keys = []
    for member in members:
        component = member.parent_component()
        if id(component) not in names:
            name = component.name
            names[id(component)] = name.removeprefix(prefix) if name.startswith(prefix) else f"/{name}"
        keys.append((names[id(component)], member.index()))
    return keys


def group_of(key: Key) -> str:
    """`worst.u` for `worst.u[3]`, and `positive` for `positive[3].margin`."""
    return key[0].split("[")[0].removeprefix("/")


def _places(keys: list[Key], among: list[Key]) -> np.ndarray:
    place = {key: at for at, key in enumerate(among)}
    return np.array([place.get(key, MISSING) for key in keys], int)


def close(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    return np.isclose(first, second, rtol=ROUNDING, atol=0)


class Matched:
    """A model that we built afresh, laid over the `block` of `form`.

    `columns` and `rows` say where each of ours stands in `form`, or MISSING. `original` is our model, and `ours` is the
    same in the columns of `form`; variables that `form` does not use get columns past its own.
    """

    def __init__(self, form: Form, block: Model, original: Form) -> None:
        self.form = form
        self.original = original
        self._block = block
        if form.variables is original.variables and form.rows is original.rows:
            self.columns = np.arange(form.size)
            self.rows = np.arange(len(form.rows))
            self.ours = original
            return
        self.columns = _places(self.our_column_keys, self.column_keys)
        self.rows = _places(self.our_row_keys, self.row_keys)
        lost = self.columns == MISSING
        places = np.where(lost, form.size + np.cumsum(lost) - 1, self.columns)
        self.ours = original.with_columns(places, form.size + lost.sum())

    @cached_property
    def column_keys(self) -> list[Key]:
        return keys_of(self.form.variables, self._block)

    @cached_property
    def row_keys(self) -> list[Key]:
        return keys_of(self.form.rows, self._block)

    @cached_property
    def our_column_keys(self) -> list[Key]:
        return keys_of(self.original.variables, self.original.model)

    @cached_property
    def our_row_keys(self) -> list[Key]:
        return keys_of(self.original.rows, self.original.model)

    @cached_property
    def differences(self) -> sparse.csr_matrix:
        """For each row of ours that `form` has too, True in the columns where their coefficients differ."""
        present = np.flatnonzero(self.rows != MISSING)
        picks = (np.ones(len(present)), (present, self.rows[present]))
        theirs = sparse.csr_matrix(picks, (len(self.rows), len(self.form.rows))) @ self.form.matrix
        theirs.resize(self.ours.matrix.shape)
        return abs(theirs - self.ours.matrix) - ROUNDING * abs(theirs) > 0

    @cached_property
    def same_extras(self) -> np.ndarray:
        """For each row of ours, whether `form` has it with the same indicator and quadratic terms."""
        same = self.rows != MISSING
        form = self.form
        theirs = [*form.quadratic, *form.nonlinear, *form.indicators]
        special = np.isin(self.rows, theirs)
        special[[row for row in (*self.ours.quadratic, *self.ours.indicators) if row != OBJECTIVE]] = True
        for row in np.flatnonzero(same & special).tolist():
            same[row] = self._same_extras(row, int(self.rows[row]))
        return same

    @cached_property
    def same_terms(self) -> np.ndarray:
        """For each row of ours, whether `form` has it with the same left side."""
        return self.same_extras & (self.differences.getnnz(axis=1) == 0)

    @cached_property
    def same_sides(self) -> np.ndarray:
        """For each row of ours, whether `form` has it with the same limits."""
        if not len(self.form.rows):
            return np.zeros(len(self.rows), bool)
        same_lower = close(self.form.row_lower[self.rows], self.ours.row_lower)
        same_upper = close(self.form.row_upper[self.rows], self.ours.row_upper)
        return (self.rows != MISSING) & same_lower & same_upper

    @property
    def intact(self) -> np.ndarray:
        return self.same_terms & self.same_sides

    def _same_extras(self, our_row: int, row: int) -> bool:
        form = self.form
        ours = self.ours
        if row in form.nonlinear or form.indicators.get(row) != ours.indicators.get(our_row):
            return False
        if row not in form.quadratic or our_row not in ours.quadratic:
            return (row in form.quadratic) == (our_row in ours.quadratic)
        their_terms = sorted(form.quadratic[row].terms())
        our_terms = sorted(ours.quadratic[our_row].terms())
        return len(their_terms) == len(our_terms) and bool(close(their_terms, our_terms).all())

    @cached_property
    def same_costs(self) -> np.ndarray:
        """For each column, whether it has the same linear cost in both."""
        return close(np.pad(self.form.cost, (0, len(self.ours.cost) - self.form.size)), self.ours.cost)

    @property
    def same_objective(self) -> bool:
        """But for a constant."""
        same_sense = self.form.sense == self.ours.sense
        return same_sense and bool(self.same_costs.all()) and self._same_extras(OBJECTIVE, OBJECTIVE)
