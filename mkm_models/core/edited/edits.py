"""How a model differs from the one that we built, and the same edits on a model with wider constants."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...limits import ROUNDING
from ...standard import Form, extract
from ...standard.form import OBJECTIVE
from ..formulation import assemble, origin_of, param_values


def _keys(components: list[Any], block: Any) -> list[str]:
    """Names as seen from inside `block`. What lies outside it gets a name that nothing of ours has."""
    prefix = "" if block.parent_block() is None else f"{block.name}."
    names = [component.name for component in components]
    return [name.removeprefix(prefix) if name.startswith(prefix) else f"/{name}" for name in names]


def _group(key: str) -> str:
    """`worst.u` for `worst.u[3]`."""
    return key.split("[")[0].removeprefix("/")


def _places(keys: list[str], among: list[str]) -> np.ndarray:
    """Where each key stands among the others, or -1."""
    place = {key: at for at, key in enumerate(among)}
    return np.array([place.get(key, -1) for key in keys], int)


def _close(first: Any, second: Any) -> Any:
    return np.isclose(first, second, rtol=ROUNDING, atol=0)


class Matched:
    """A model that we built afresh, `ours`, laid over the user's `form` by the names of variables and rows."""

    def __init__(self, form: Form, block: Any, ours: Form) -> None:
        self.form, self.column_keys, self.row_keys = form, _keys(form.variables, block), _keys(form.rows, block)
        self.our_row_keys = [row.name for row in ours.rows]
        self.columns = _places([variable.name for variable in ours.variables], self.column_keys)
        self.rows = _places(self.our_row_keys, self.row_keys)
        lost = self.columns < 0  # variables of ours that the user's model no longer uses get columns past its own
        self.original = ours
        self.ours = ours.with_columns(
            np.where(lost, form.size + np.cumsum(lost) - 1, self.columns), form.size + lost.sum()
        )

    def same_terms(self) -> np.ndarray:
        """For each row of ours, whether the user's model has it with the same left side."""
        form, ours, present = self.form, self.ours, np.flatnonzero(self.rows >= 0)
        theirs = form.matrix[self.rows[present]]
        theirs.resize(len(present), ours.matrix.shape[1])
        excess = abs(theirs - ours.matrix[present]) - ROUNDING * abs(theirs)
        same = np.zeros(len(self.rows), bool)
        same[present] = (excess > 0).getnnz(axis=1) == 0
        for row in present.tolist() if form.features else ():
            same[row] &= self._same_extras(row, int(self.rows[row]))
        return same

    def same_sides(self) -> np.ndarray:
        """For each row of ours, whether the user's model has it with the same limits."""
        if not len(self.form.rows):
            return np.zeros(len(self.rows), bool)
        lower, upper = self.form.row_lower[self.rows], self.form.row_upper[self.rows]
        return (self.rows >= 0) & _close(lower, self.ours.row_lower) & _close(upper, self.ours.row_upper)

    def _same_extras(self, our_row: int, row: int) -> bool:
        form, ours = self.form, self.ours
        if row in form.nonlinear or form.indicators.get(row) != ours.indicators.get(our_row):
            return False
        if row not in form.quadratic or our_row not in ours.quadratic:
            return (row in form.quadratic) == (our_row in ours.quadratic)
        first, second = sorted(form.quadratic[row].terms()), sorted(ours.quadratic[our_row].terms())
        return len(first) == len(second) and bool(_close(first, second).all())

    def same_objective(self) -> bool:
        """But for a constant."""
        cost = np.pad(self.form.cost, (0, len(self.ours.cost) - self.form.size))
        same_sense = self.form.sense == self.ours.sense
        return same_sense and bool(_close(cost, self.ours.cost).all()) and self._same_extras(OBJECTIVE, OBJECTIVE)


@dataclass
class Edits:
    """What the user has done to a built model, apart from setting its Params."""

    matched: Matched | None = None  # None if there is nothing to compare it with, or no difference
    added: list[str] = field(default_factory=list)  # the rows and bounds that only shrink the feasible set
    altered: list[str] = field(default_factory=list)  # what was loosened, removed or rewritten
    removed: list[str] = field(default_factory=list)  # rows that the family can do without
    touched: frozenset[str] = frozenset()  # our variables that `added` limits
    offset: float = 0.0  # added to the objective
    readable: bool = True  # the variables still mean what they did

    @property
    def any(self) -> bool:
        return bool(self.added or self.altered or self.removed or self.offset)


def rebuilt(block: Any, relax: bool = False) -> Form:
    """The model as `build` made it, at the values that the user's Params hold now."""
    origin = origin_of(block)
    model = assemble(origin.problem, origin.formulation, origin.bounds, **origin.options)
    for name, numbers in param_values(block, origin.params).items():
        if len(numbers) == len(origin.params[name]):
            model.component(name).store_values(dict(zip(model.component(name), numbers.tolist())))
    return extract(model).relaxed() if relax else extract(model)


def find_edits(form: Form, block: Any, optional_rows: frozenset[str], relax: bool = False) -> Edits:
    origin = origin_of(block)
    as_registered = origin.digest is not None and origin.digest == (extract(form.model) if relax else form).digest
    if origin.formulation.registered or origin.formulation.grown:
        return Edits() if as_registered else Edits(altered=["the model"], readable=not origin.formulation.exact)
    ours = rebuilt(block, relax)
    if form.digest == ours.digest:
        return Edits()
    edits = _compare(Matched(form, block, ours), block, optional_rows)
    return Edits() if as_registered and edits.altered else edits  # what a wrapper rewrote is its author's claim


def _compare(matched: Matched, block: Any, optional_rows: frozenset[str]) -> Edits:
    form, ours = matched.form, matched.ours
    edits = Edits(matched, offset=form.constant - ours.constant)
    if abs(edits.offset) <= ROUNDING * abs(ours.constant):
        edits.offset = 0.0
    if not matched.same_objective():
        edits.altered.append("the objective" if form.objective is None else form.objective.local_name)
    same_terms, same_sides = matched.same_terms(), matched.same_sides()
    limiting = np.setdiff1d(np.arange(len(form.rows)), matched.rows).tolist()
    for our_row in np.flatnonzero(~(same_terms & same_sides)).tolist():
        row, group = int(matched.rows[our_row]), _group(matched.our_row_keys[our_row])
        if row < 0:
            (edits.removed if group in optional_rows else edits.altered).append(group)
        elif (
            same_terms[our_row]
            and ours.row_lower[our_row] <= form.row_lower[row]
            and form.row_upper[row] <= ours.row_upper[our_row]
        ):
            limiting.append(row)
        else:
            edits.altered.append(group)
    edits.added = [_group(matched.row_keys[row]) for row in limiting]
    touched = {column for row in limiting for column in form.columns_in(row)}
    touched |= _compare_bounds(matched, edits) | _compare_sets(matched, block, edits)
    edits.touched = frozenset(_group(matched.column_keys[column]) for column in touched & set(matched.columns.tolist()))
    edits.readable = _readable(matched, same_terms, same_terms & same_sides)
    for names in (edits.added, edits.altered, edits.removed):
        names[:] = dict.fromkeys(names)
    return edits


def _compare_bounds(matched: Matched, edits: Edits) -> set[int]:
    """Note the bounds and domains that differ, and return the columns that were narrowed."""
    form, ours, narrowed = matched.form, matched.ours, set()
    for column in matched.columns[matched.columns >= 0].tolist():
        lower, upper, name = form.lower[column], form.upper[column], _group(matched.column_keys[column])
        whole = form.integer[column] or (lower == upper and lower == round(lower))
        if lower < ours.lower[column] or upper > ours.upper[column] or (ours.integer[column] and not whole):
            edits.altered.append(f"the domain of {name}")
        elif form.variables[column].fixed or (lower, upper, form.integer[column]) != (
            ours.lower[column],
            ours.upper[column],
            ours.integer[column],
        ):
            edits.added.append(f"the domain of {name}")
            narrowed.add(column)
    return narrowed


def _compare_sets(matched: Matched, block: Any, edits: Edits) -> set[int]:
    """The same for SOS and PSD constraints."""
    form, ours, columns = matched.form, matched.ours, set()
    theirs = {(sos.level, *sos.columns): sos for sos in form.sos}
    for sos in ours.sos:
        if theirs.pop((sos.level, *sos.columns), None) is None:
            edits.altered.append(_group(sos.name))
    for sos in theirs.values():
        edits.added.append(_group(sos.name))
        columns |= set(sos.columns)
    if form.cones or ours.cones:  # only relaxations have them, and those hold no derived constants
        edits.altered.append("a semidefinite constraint")
    return columns


def _readable(matched: Matched, same_terms: np.ndarray, intact: np.ndarray) -> bool:
    """Whether the variables still mean what they did. A transformation rewrites every row that a variable is in.

    So each variable that is still in a row of ours must be in one that is intact, and no quadratic row may be rescaled.
    """
    ours, present = matched.ours, matched.rows >= 0
    if any(present[row] and not same_terms[row] for row in ours.quadratic if row != OBJECTIVE):
        return False
    rewritten = set(ours.matrix[np.flatnonzero(present & ~same_terms)].indices.tolist())
    confirmed = set(ours.matrix[np.flatnonzero(intact)].indices.tolist())
    rescaled = present.any() and not (same_terms & intact).any()
    return bool(present.any()) and not rescaled and rewritten <= confirmed
