"""A model's size, scaling and strength, without solving it."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import solvers
from ..clock import Clock
from ..errors import MKMError
from ..files import plain
from ..formulations.semi import big_m
from ..methods import build
from ..methods.semi import doubts
from ..problems import SemiSupervised
from ..standard import Form, extract
from ..text import html_table, number

WIDEST_RANGE = 1e9  # of a matrix's coefficients; past it, a solver's tolerances swallow the smallest


def relaxation_value(model: Any, time_limit: float = 60.0) -> float | None:
    """The continuous relaxation's optimum: infinite if it is unbounded, None if it was not found in time."""
    form = extract(model).relaxed()
    try:
        result = solvers.run(form, clock=Clock(time_limit))
    except MKMError:
        return None
    return (
        -form.sense * math.inf
        if result.status == "unbounded"
        else result.objective
        if result.status == "optimal"
        else None
    )


@dataclass(repr=False)
class Inspection:
    """`variables` and `rows` count each family. `ranges` has the smallest and largest non-zero magnitudes."""

    title: str
    problem_class: str
    variables: dict[str, int]
    integers: int
    rows: dict[str, int]
    nonzeros: int
    quadratic_terms: int
    ranges: dict[str, tuple[float, float]]
    solvers: list[str]
    big_m: dict[str, Any] | None = None
    relaxation: float | None = None
    latex: str = ""
    warnings: list[str] = field(default_factory=list)
    form: Form | None = None

    def summary(self) -> dict[str, Any]:
        return plain({name: value for name, value in vars(self).items() if name != "form"})

    def lines(self) -> dict[str, Any]:
        def families(counts: dict[str, int]) -> str:
            return f"{sum(counts.values()):,}: " + ", ".join(f"{name} {count:,}" for name, count in counts.items())

        big = (
            self.big_m
            and f"{number(self.big_m['smallest'])} to {number(self.big_m['largest'])}: {self.big_m['source']}"
        )
        return {
            "class": self.problem_class,
            "solvers": ", ".join(self.solvers),
            "variables": families(self.variables),
            "integer": self.integers,
            "rows": families(self.rows),
            "non-zeros": f"{self.nonzeros:,} linear, {self.quadratic_terms:,} quadratic",
            **{f"{name} range": f"{low:.2g} to {high:.2g}" for name, (low, high) in self.ranges.items()},
            "big-M": big,
            "relaxation": self.relaxation,
        }

    def __repr__(self) -> str:
        return "\n".join([self.title, *(f"{k}: {number(v)}" for k, v in self.lines().items() if v is not None)])

    def _repr_html_(self) -> str:
        return html_table(self.title, self.lines() | dict(zip(["warning"] * len(self.warnings), self.warnings)))


def family_of(component: Any) -> str:
    """The name of a variable's or row's indexed component, without the clutter of Pyomo's GDP transformations."""
    name = component.parent_component().name
    if name.startswith("_pyomo_gdp"):
        return "gdp." + (
            "disaggregated" if "disaggregatedVars" in name else "bounds" if "_bounds" in name else name.rsplit(".")[-1]
        )
    return name.split("[")[0] + (name[name.rindex("]") + 1 :] if "]" in name else "")


def _big_m(model: Any) -> dict[str, Any] | None:
    origin = model.origin
    problem, formulation = origin.problem, origin.formulation
    if isinstance(problem, SemiSupervised) and formulation.big_m:
        values, valid = big_m(problem, origin.bounds, formulation.big_m), problem.valid_m(origin.bounds).max()
        rule = "2 max |f_j|" if problem.name == "smkm" else "1 + max |f_j|"
        source = (
            f"{'given by --big-m; the valid value is' if isinstance(problem.big_m, float) else 'derived as'} {rule}"
        )
        source += f" = {valid:.6g}, since the {origin.bounds.source}"
    elif isinstance(problem, SemiSupervised) and origin.assumes:
        values, source = origin.bounds.reach, f"no single M; these are the bounds on |f_j|, since the {origin.assumes}"
    elif origin.assumes and hasattr(model, "M"):
        values, source = np.array(list(model.M.values())), f"derived as 1 + sqrt(UB K_ii), since {origin.assumes}"
    else:
        return None
    return {"smallest": float(values.min()), "largest": float(values.max()), "source": source}


def inspect(target: Any, formulation: str | None = None, *, time_limit: float = 60.0) -> Inspection:
    """Describe a problem's model, or any Pyomo model. A model with integers has its relaxation solved too."""
    model = target if hasattr(target, "component_objects") else build(target, formulation)
    form, origin = extract(model), getattr(model, "origin", None)
    rows = Counter(map(family_of, form.rows)) + Counter(sos.name.split("[")[0] + " (SOS)" for sos in form.sos)
    rows += Counter(f"{cone.name} (PSD, order {cone.size})" for cone in form.cones)
    groups = {
        "matrix": [form.matrix.data, *(cone.matrix.data for cone in form.cones)],
        "quadratic": [terms.v for terms in form.quadratic.values()],
        "objective": [form.cost],
        "right side": [form.row_lower, form.row_upper],
        "bound": [form.lower, form.upper],
    }
    sizes = {name: np.abs(np.concatenate([[], *parts])) for name, parts in groups.items()}
    sizes = {name: values[(values > 0) & np.isfinite(values)] for name, values in sizes.items()}
    found = Inspection(
        title=f"{origin.problem.name}, {origin.formulation.name}" if origin else model.name,
        problem_class=form.kind,
        variables=dict(Counter(map(family_of, form.variables))),
        integers=int(form.integer.sum()),
        rows=dict(rows),
        nonzeros=len(sizes["matrix"]),
        quadratic_terms=len(sizes["quadratic"]),
        ranges={name: (float(values.min()), float(values.max())) for name, values in sizes.items() if len(values)},
        solvers=[solver.name for solver in solvers.SOLVERS.values() if not form.missing(solver.takes)],
        form=form,
    )
    for name, (low, high) in found.ranges.items():
        if high >= 1e6 or (high > WIDEST_RANGE * low and name in ("matrix", "objective")):
            found.warnings.append(f"bad scaling: the {name} coefficients run from {low:.2g} to {high:.2g}")
    if origin:
        found.big_m, found.latex = _big_m(model), origin.formulation.latex
        found.warnings += origin.problem.warnings + doubts(origin)[1]
    if time_limit > 0 and (form.discrete or form.cones or form.matrix.nnz < 200_000):
        values = form.point()
        found.relaxation = relaxation_value(model, time_limit)
        for variable, value in zip(form.variables, values.tolist()):  # leave the user's model as it was
            variable.set_value(None if math.isnan(value) else value, skip_validation=True)
    return found
