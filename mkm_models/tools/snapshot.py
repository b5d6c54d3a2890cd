"""A model's Form with names in place of its Pyomo components, and the ways in which the tools extend it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyomo.environ as pyo
from pyomo.common.errors import PyomoException
from pyomo.common.log import LoggingIntercept
from pyomo.gdp import Disjunction, GDP_Error
from scipy import sparse

from ..blocks import PSD, Indicator
from ..core.formulation import Model, built_block, origin_of
from ..errors import InputError, UnsupportedError
from ..limits import require
from ..standard import Form, Quadratic, extract
from ..standard.form import OBJECTIVE
from ..standard.understood import TRANSFORM, bounds_of, is_integer
from ..text import listing

MOST_GROUPS = 15
MOST_NAMED_ROWS = 4


@dataclass(frozen=True, eq=False)
class Named:
    """Stands for a variable or a row. It counts as fixed, so that no solve writes a value into it."""

    name: str
    meaning: str = ""  # of a variable in a model of ours, whose formulations may use one name for two things
    fixed: bool = True


def group_of(name: str) -> str:
    """The name of a variable or row without its indices, and without the clutter of Pyomo's GDP transformations."""
    bare = re.sub(r"\[[^\]]*\]|\((?:[^()]|\([^()]*\))*\)|'", "", name)
    short = re.sub(r"_?pyomo_gdp_[a-z]+_reformulation(.relaxedDisjuncts)?", "gdp", bare)
    return re.sub(r"(?<=[A-Za-z])[_#][\d_#]*\d$", "", short)


def groups_of(names: Iterable[str]) -> list[str]:
    """The group of each name. Where that leaves many, as with the rows c1, c2, ... of a file, numbers are folded."""
    groups = [group_of(name) for name in names]
    return groups if len(set(groups)) <= MOST_GROUPS else [re.sub(r"\d+", "#", group) for group in groups]


def sum_of(rows: Sequence[str]) -> str:
    """Words for an inequality that follows from these rows."""
    if len(rows) == 1:
        return rows[0]
    if len(rows) <= MOST_NAMED_ROWS:
        return f"a sum of {', '.join(rows)}"
    return f"a sum of {len(rows)} rows among {listing(dict.fromkeys(groups_of(rows)))}"


def names_of(components: Iterable[Named]) -> list[str]:
    return [component.name for component in components]


def has_disjunctions(model: Model) -> bool:
    return next(model.component_data_objects(Disjunction, active=True), None) is not None


def require_one_relaxation(model: Model) -> None:
    if has_disjunctions(model):
        raise UnsupportedError(f"the relaxation of a disjunction depends on how it is written. {TRANSFORM}")


def without_disjunctions(model: Model) -> Model:
    """The model itself, or a copy with its disjunctions as big-M rows. An M is its `BigM`, or comes from the bounds."""
    if not has_disjunctions(model):
        return model
    try:
        with LoggingIntercept(module="pyomo"):
            return pyo.TransformationFactory("gdp.bigm").create_using(model)
    except (GDP_Error, PyomoException) as error:
        reason = " ".join(str(error).split())
        raise UnsupportedError(f"gdp.bigm cannot write the model's disjunctions as rows: {reason}") from None


def snapshot(model: Model) -> Form:
    """The model as it is now. A variable that is in no row is a column too, since its bounds shape a polytope."""
    form = extract(model)
    if form.nonlinear:
        row = min(form.nonlinear)
        name = "the objective" if row == OBJECTIVE else form.rows[row].name
        raise UnsupportedError(f"{name} is neither linear nor quadratic, and the formulation tools take only those")
    require("MKM_MAX_STUDIED_ROWS", len(form.rows), "the model has {} rows to study", "Use a smaller instance")
    declared = {id(variable): variable for variable in model.component_data_objects(pyo.Var)}
    unused = [variable for key, variable in declared.items() if key not in form.column and _is_free(variable)]
    bounds = np.array([bounds_of(variable) for variable in unused], dtype=float).reshape(-1, 2)
    ours = built_block(model)
    form = replace(
        form,
        variables=[Named(variable.name, _meaning(variable, ours)) for variable in form.variables],
        rows=[Named(row.name) for row in form.rows],
    )
    return with_variables(
        form,
        [variable.name for variable in unused],
        lower=np.where(np.isnan(bounds[:, 0]), -np.inf, bounds[:, 0]),
        upper=np.where(np.isnan(bounds[:, 1]), np.inf, bounds[:, 1]),
        integer=np.array([not variable.fixed and is_integer(variable) for variable in unused], bool),
    )


def _meaning(variable: Model, ours: Model | None) -> str:
    """Its description; or, for an auxiliary variable in a block of its own, the formulation that it serves."""
    if ours is None:
        return ""
    return (variable.parent_component().doc or "") if variable.parent_block() is ours else origin_of(ours).name


def _is_free(variable: Model) -> bool:
    """Whether it is the user's variable, and not the dummy of one of our own constraints."""
    return variable.parent_block().ctype not in (PSD, Indicator)


def with_variables(
    form: Form,
    names: Sequence[str],
    lower: np.ndarray | float = -np.inf,
    upper: np.ndarray | float = np.inf,
    integer: np.ndarray | bool = False,
) -> Form:
    """With further columns at the end, which are in no row yet."""
    if not names:
        return form
    wider = form.with_columns(np.arange(form.size), form.size + len(names))
    wider.lower[form.size :] = lower
    wider.upper[form.size :] = upper
    wider.integer[form.size :] = integer
    return replace(wider, variables=[*form.variables, *map(Named, names)])


def with_row(
    form: Form,
    name: str,
    coefficients: np.ndarray,
    lower: float = -np.inf,
    upper: float = np.inf,
    quadratic: Quadratic | None = None,
) -> Form:
    """With one more row at the end."""
    row = replace(
        form,
        rows=[Named(name)],
        matrix=sparse.csr_matrix(np.asarray(coefficients, float)[None, :]),
        row_lower=np.array([lower], float),
        row_upper=np.array([upper], float),
        quadratic={} if quadratic is None else {0: quadratic},
        indicators={},
    )
    return form.plus_rows(row)


def at_integers(form: Form, x: np.ndarray) -> Form:
    """The continuous program that is left with the integers at their values in `x`, and the indicators decided."""
    off = {row for row, (column, value) in form.indicators.items() if x[column] != value}
    in_force = form.with_fixed(form.integer, x).with_rows([row for row in range(len(form.rows)) if row not in off])
    return replace(in_force, indicators={}).relaxed()


def maximising(form: Form, direction: np.ndarray, quadratic: Quadratic | None = None) -> Form:
    """With the objective of maximising `direction @ x`, plus any quadratic terms."""
    bare = form.without_objective()
    curvature = bare.quadratic if quadratic is None else bare.quadratic | {OBJECTIVE: quadratic}
    return replace(bare, cost=np.asarray(direction, float), sense=-1, quadratic=curvature)


def objective_terms(form: Form, factor: float) -> tuple[np.ndarray, Quadratic | None]:
    """The objective's linear and quadratic terms, times a factor."""
    terms = form.quadratic.get(OBJECTIVE)
    return factor * form.cost, None if terms is None else terms._replace(v=factor * terms.v)


def names_in(on: object) -> list[str]:
    """The names in `on`, which is a name or a Pyomo variable, or several of either."""
    if isinstance(on, str):
        return [on]
    if hasattr(on, "parent_component"):
        return [item.name for item in on.values()] if on.is_indexed() else [on.name]  # type: ignore[attr-defined]
    if isinstance(on, Iterable):
        return [name for item in on for name in names_in(item)]
    raise InputError(f"`on` takes variables or their names; got {on!r}")


def select(form: Form, on: object) -> list[int]:
    """The columns that `on` names, in its order. The name of an indexed variable stands for all its members."""
    names = names_of(form.variables)
    column_of = {name: column for column, name in enumerate(names)}
    columns = []
    for wanted in names_in(on):
        exact = column_of.get(wanted, column_of.get(wanted.replace(" ", "")))
        members = [exact] if exact is not None else [at for at, name in enumerate(names) if group_of(name) == wanted]
        if not members:
            known = listing(dict.fromkeys(map(group_of, names)))
            raise InputError(f"the model {form.model.name} has no variable {wanted!r}; it has {known}")
        columns += members
    if not columns:
        raise InputError("`on` names no variable")
    return list(dict.fromkeys(columns))
