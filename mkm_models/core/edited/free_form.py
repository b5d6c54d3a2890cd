"""A model of ours *free* of the constants that we derived: each big M is infinite, and each derived bound is gone.

Those constants lose no optimum of the problem as built, but after an edit they might. The free form has none, so it
means the same whatever the edits. It is also a relaxation of the model as written, so its bound holds for both.

A number is derived if it differs in a second model, which is built on wider bounds and with larger Ms.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from ...standard import Form, extract
from ..constants import Constants
from ..formulation import Model, origin_of, param_values, set_param
from .edits import Edits, fix_alike, rebuilt
from .matched import MISSING, Matched, close


@dataclass
class FreeForm:
    """The user's form, from which `release` takes the constants of one block after another."""

    written: Form
    as_meant: bool = True  # False if the user has chosen a constant, which is then part of what they mean
    _dropped_rows: list[int] = field(default_factory=list)
    _dropped_columns: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        written = self.written
        arrays = ("lower", "upper", "integer", "row_lower", "row_upper")
        copies = {name: getattr(written, name).copy() for name in arrays}
        self._form = replace(written, indicators=dict(written.indicators), **copies)

    def release(self, block: Model, constants: Constants, edits: Edits) -> bool:
        """Take the block's derived constants out. False if they cannot be told from the rest."""
        matched = edits.matched or Matched(self.written, block, self._as_built(block))
        built = matched.original
        wider = Matched(built, built.model, _wider(block, built, constants))
        is_renamed = any(
            block.find_component(matched.our_column_keys[column][0]) is None
            for column in np.flatnonzero(matched.columns == MISSING)
        )
        if is_renamed or not wider.same_objective or (wider.columns == MISSING).any():
            return False
        only_built = np.setdiff1d(np.arange(built.size), wider.columns)
        self._dropped_columns += matched.columns[only_built].tolist()
        if edits.touched & constants.shifted:
            self.as_meant = False
        return self._release_bounds(matched, wider, edits) and self._release_rows(matched, wider, edits)

    def _as_built(self, block: Model) -> Form:
        """That of a block with no edits."""
        return self.written if block is self.written.model else extract(rebuilt(block, origin_of(block).bounds))

    def _release_bounds(self, matched: Matched, wider: Matched, edits: Edits) -> bool:
        """A bound that the user has set is theirs, unless a transformation may only have rescaled ours."""
        ours = wider.columns[matched.columns[wider.columns] != MISSING]
        columns = matched.columns[ours]
        is_fixed = np.array([self.written.variables[column].fixed for column in columns], bool)
        for side, unlimited in (("lower", -np.inf), ("upper", np.inf)):
            as_built = getattr(matched.original, side)[ours]
            widened = getattr(wider.ours, side)[ours]
            bounds = getattr(self._form, side)
            is_derived = as_built != widened
            is_ours = (bounds[columns] == as_built) & ~is_fixed
            if (is_derived & ~is_ours).any() and not edits.readable:
                return False
            released = np.where(wider.ours.integer[ours], widened, unlimited)
            bounds[columns] = np.where(is_derived & is_ours, released, bounds[columns])
        return True

    def _release_rows(self, matched: Matched, wider: Matched, edits: Edits) -> bool:
        wide_row_of = np.full(len(matched.rows), MISSING)
        shared = np.flatnonzero(wider.rows != MISSING)
        wide_row_of[wider.rows[shared]] = shared
        is_derived = np.ones(len(matched.rows), bool)
        is_derived[wider.rows[wider.intact]] = False
        intact = matched.intact
        for our_row in np.flatnonzero(is_derived & (matched.rows != MISSING)).tolist():
            row = int(matched.rows[our_row])
            wide_row = int(wide_row_of[our_row])
            if wide_row != MISSING and not wider.same_terms[wide_row]:
                if not self._release_big_m(matched, wider, our_row, wide_row):
                    return False
            elif not intact[our_row]:
                if not edits.readable:
                    return False
            elif wide_row == MISSING:
                self._dropped_rows.append(row)
            else:
                if not close(self._form.row_lower[row], wider.ours.row_lower[wide_row]):
                    self._form.row_lower[row] = -np.inf
                if not close(self._form.row_upper[row], wider.ours.row_upper[wide_row]):
                    self._form.row_upper[row] = np.inf
        return True

    def _release_big_m(self, matched: Matched, wider: Matched, our_row: int, wide_row: int) -> bool:
        """The row is to hold only where its binary makes it tight. It must have one side, and one derived term."""
        form = self._form
        row = int(matched.rows[our_row])
        derived = _columns_in(wider.differences, wide_row)
        has_lower = bool(np.isfinite(form.row_lower[row]))
        has_one_side = has_lower != np.isfinite(form.row_upper[row])
        is_plain = wider.same_extras[wide_row] and not any(
            row in extras for extras in (form.quadratic, form.nonlinear, form.indicators)
        )
        if len(derived) != 1 or not has_one_side or not is_plain or not wider.ours.integer[derived[0]]:
            return False
        column = int(matched.columns[derived[0]])
        if column == MISSING or not _is_binary(form, column):
            return False
        coefficient = _coefficient(form, row, column) or _coefficient(wider.ours, wide_row, derived[0])
        form.integer[column] = True
        form.indicators[row] = (column, int((coefficient < 0) == has_lower))
        if column in _columns_in(matched.differences, our_row):  # the user has written another M into the row
            self.as_meant = False
        return True

    def form(self) -> Form | None:
        """None if a row of the user's has a variable that means something only beside the constants."""
        form = self._form
        if self._dropped_rows:
            form = form.with_rows(np.setdiff1d(np.arange(len(form.rows)), self._dropped_rows))
        dropped = [column for column in self._dropped_columns if column != MISSING]
        return None if dropped and (form.matrix[:, dropped].nnz or form.cost[dropped].any()) else form


def _wider(block: Model, built: Form, constants: Constants) -> Form:
    if constants.derives_only_m(block):
        matrix = built.matrix.copy()
        has_continuous = abs(matrix) @ ~built.integer > 0
        is_m = built.integer[matrix.indices] & np.repeat(has_continuous, np.diff(matrix.indptr))
        matrix.data[is_m] *= 2
        return replace(built, matrix=matrix)
    model = rebuilt(block, constants.loosened(origin_of(block).bounds))
    fix_alike(model, block)
    for name, big_m in param_values(model, constants.big_ms).items():
        set_param(model, name, 2 * np.abs(big_m) + 1)
    return extract(model)


def _columns_in(matrix: sparse.csr_matrix, row: int) -> list[int]:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].tolist()


def _coefficient(form: Form, row: int, column: int) -> float:
    matrix = form.matrix
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return float(matrix.data[span][matrix.indices[span] == column].sum())


def _is_binary(form: Form, column: int) -> bool:
    lower = form.lower[column]
    upper = form.upper[column]
    return bool(lower >= 0 and upper <= 1) if form.integer[column] else bool(lower == upper and lower in (0, 1))
