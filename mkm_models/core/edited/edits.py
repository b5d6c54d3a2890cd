"""How a model differs from the one that we built."""

from dataclasses import dataclass, field

import numpy as np
import pyomo.environ as pyo

from ...limits import ROUNDING
from ...standard import Form, extract
from ...standard.form import OBJECTIVE
from ..formulation import Model, assemble, origin_of, param_values, set_param
from .matched import MISSING, Matched, group_of, keys_of


@dataclass
class Edits:
    """What the user has done to a built model, apart from setting its Params."""

    matched: Matched | None = None  # None if there is nothing to compare it with, or no difference
    added: list[str] = field(default_factory=list)  # the rows and bounds that only shrink the feasible set
    altered: list[str] = field(default_factory=list)  # what was loosened, removed or rewritten
    removed: list[str] = field(default_factory=list)  # rows that the family can do without
    touched: frozenset[str] = frozenset()  # our variables that `added` limits, or whose cost was changed
    offset: float = 0.0  # added to the objective
    readable: bool = True  # the variables still mean what they did

    @property
    def any(self) -> bool:
        return bool(self.added or self.altered or self.removed or self.offset)


def rebuilt(block: Model, bounds: object) -> Model:
    """The block as its formulation builds it on these bounds, at the values that the block's Params hold now."""
    origin = origin_of(block)
    model = assemble(origin.problem, origin.formulation, bounds, **origin.options)
    for name, numbers in param_values(block, origin.params).items():
        if len(numbers) == len(origin.params[name]):
            set_param(model, name, numbers)
    return model


def fix_alike(model: Model, block: Model) -> list[str]:
    """Fix the continuous variables that the user has fixed in the block, and return their names.

    In a quadratic term a fixed variable is read as a number. The term must be read so in both, or it looks rewritten.
    """
    variables = block.component_data_objects(pyo.Var)
    fixed = [variable for variable in variables if variable.fixed and variable.is_continuous()]
    names = []
    for variable, key in zip(fixed, keys_of(fixed, block)):
        component = model.find_component(key[0])
        if component is not None and key[1] in component and not component[key[1]].fixed:
            component[key[1]].fix(variable.value, skip_validation=True)
            names.append(group_of(key))
    return names


def find_edits(form: Form, block: Model, optional_rows: frozenset[str], relax: bool = False) -> Edits:
    """Compare `form` with the block as built, number by number."""
    model = rebuilt(block, origin_of(block).bounds)
    fixed = fix_alike(model, block)
    ours = extract(model)
    if relax:
        ours = ours.relaxed()
    if not fixed and form.matrix.shape == ours.matrix.shape and form.digest == ours.digest:
        return Edits()
    matched = Matched(form, block, ours)
    edits = Edits(matched, [f"the domain of {name}" for name in fixed], readable=_readable(matched))
    touched = _compare_objectives(matched, edits)
    touched |= _compare_rows(matched, optional_rows, edits)
    touched |= _compare_bounds(matched, edits)
    touched |= _compare_sets(matched, edits)
    edits.touched = frozenset(group_of(matched.column_keys[column]) for column in touched & set(matched.columns))
    edits.touched |= frozenset(fixed)
    for names in (edits.added, edits.altered, edits.removed):
        names[:] = dict.fromkeys(names)
    return edits


def _compare_objectives(matched: Matched, edits: Edits) -> set[int]:
    """Each `_compare` notes what differs, and returns the columns that the differences touch."""
    form = matched.form
    offset = form.constant - matched.ours.constant
    if abs(offset) > ROUNDING * abs(matched.ours.constant):
        edits.offset = offset
    if matched.same_objective:
        return set()
    edits.altered.append("the objective" if form.objective is None else form.objective.local_name)
    repriced = ~matched.same_costs[: form.size] & (form.cost != 0)
    return set(np.flatnonzero(repriced).tolist())


def _compare_rows(matched: Matched, optional_rows: frozenset[str], edits: Edits) -> set[int]:
    form = matched.form
    ours = matched.ours
    limiting = np.setdiff1d(np.arange(len(form.rows)), matched.rows).tolist()
    for our_row in np.flatnonzero(~matched.intact).tolist():
        row = int(matched.rows[our_row])
        group = group_of(matched.our_row_keys[our_row])
        if row == MISSING:
            (edits.removed if group in optional_rows else edits.altered).append(group)
            continue
        is_narrower = ours.row_lower[our_row] <= form.row_lower[row] and form.row_upper[row] <= ours.row_upper[our_row]
        if matched.same_terms[our_row] and is_narrower:
            limiting.append(row)
        else:
            edits.altered.append(group)
    edits.added += [group_of(matched.row_keys[row]) for row in limiting]
    return {column for row in limiting for column in form.columns_in(row)}


def _compare_bounds(matched: Matched, edits: Edits) -> set[int]:
    form = matched.form
    ours = matched.ours
    columns = matched.columns[matched.columns != MISSING]
    lower = form.lower[columns]
    upper = form.upper[columns]
    is_whole = form.integer[columns] | ((lower == upper) & (lower == np.round(lower)))
    wider = (lower < ours.lower[columns]) | (upper > ours.upper[columns]) | (ours.integer[columns] & ~is_whole)
    other = (lower != ours.lower[columns]) | (upper != ours.upper[columns])
    other |= form.integer[columns] != ours.integer[columns]
    narrowed = columns[other & ~wider].tolist()
    edits.altered += [f"the domain of {group_of(matched.column_keys[column])}" for column in columns[wider]]
    edits.added += [f"the domain of {group_of(matched.column_keys[column])}" for column in narrowed]
    return set(narrowed)


def _compare_sets(matched: Matched, edits: Edits) -> set[int]:
    """SOS and PSD constraints."""
    theirs = {(sos.level, *sos.columns): sos for sos in matched.form.sos}
    for sos in matched.ours.sos:
        if theirs.pop((sos.level, *sos.columns), None) is None:
            edits.altered.append(group_of((sos.name, None)))
    edits.added += [group_of((sos.name, None)) for sos in theirs.values()]
    if matched.form.cones or matched.ours.cones:  # only relaxations have them, and those hold no derived constants
        edits.altered.append("a semidefinite constraint")
    return {column for sos in theirs.values() for column in sos.columns}


def _readable(matched: Matched) -> bool:
    """Whether the variables still mean what they did. A transformation rewrites every row that a variable is in.

    So each variable that is still in a row of ours must be in one that is intact, and no quadratic row may be rescaled.
    """
    ours = matched.ours
    rewritten = (matched.rows != MISSING) & ~matched.same_terms
    if not matched.intact.any() or any(rewritten[row] for row in ours.quadratic if row != OBJECTIVE):
        return False
    in_rewritten_rows = set(ours.matrix[np.flatnonzero(rewritten)].indices.tolist())
    in_intact_rows = set(ours.matrix[np.flatnonzero(matched.intact)].indices.tolist())
    return in_rewritten_rows <= in_intact_rows
