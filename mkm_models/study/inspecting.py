"""A model's size, scaling and strength, without solving it."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import solvers
from ..api import build
from ..api.building import warnings_of
from ..clock import Clock
from ..core.edited.standing import Built
from ..core.formulation import built_block, current_problem, is_model, origin_of
from ..core.latex import latex_of
from ..errors import MKMError
from ..files import plain
from ..standard import Form, extract
from ..text import html_maths, html_table, number, printable

LARGE = 1e6  # a coefficient from which a solver's tolerances turn into real slack
QUICK_NONZEROS = 200_000  # a continuous model with more is not solved just to be inspected
WIDEST_RANGE = 1e9  # of a matrix's coefficients; past it, a solver's tolerances swallow the smallest


def relaxation_value(model: Any, time_limit: float = 60.0) -> float | None:
    """The continuous relaxation's optimum: infinite if it is unbounded, None if it was not found in time."""
    form = extract(model).relaxed()
    values = form.point()
    try:
        result = solvers.run(form, clock=Clock(time_limit))
    except MKMError:
        return None
    finally:
        form.load(values)  # the model is left as it was
    if result.status == "unbounded":
        return -form.sense * math.inf
    return result.objective if result.status == "optimal" else None


@dataclass(repr=False)
class Inspection:
    """`variables` and `rows` count each indexed component. `ranges` has the least and greatest non-zero sizes."""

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
    equation: str | None = None

    def summary(self) -> dict[str, Any]:
        return plain({name: value for name, value in vars(self).items() if name != "form"})

    def lines(self) -> dict[str, Any]:
        def counted(counts: dict[str, int]) -> str:
            return f"{sum(counts.values()):,}: " + ", ".join(f"{name} {count:,}" for name, count in counts.items())

        big = (
            self.big_m
            and f"{number(self.big_m['smallest'])} to {number(self.big_m['largest'])}: {self.big_m['source']}"
        )
        return {
            "equation": self.equation,
            "class": self.problem_class,
            "solvers": ", ".join(self.solvers),
            "variables": counted(self.variables),
            "integer": self.integers,
            "rows": counted(self.rows),
            "non-zeros": f"{self.nonzeros:,} linear, {self.quadratic_terms:,} quadratic",
            **{f"{name} range": f"{low:.2g} to {high:.2g}" for name, (low, high) in self.ranges.items()},
            "big-M": big,
            "relaxation": self.relaxation,
        }

    def __repr__(self) -> str:
        return "\n".join(
            [printable(self.title), *(printable(f"{k}: {number(v)}") for k, v in self.lines().items() if v is not None)]
        )

    def _repr_html_(self) -> str:
        notes = {f"warning {count}": text for count, text in enumerate(self.warnings, 1)}
        return html_maths(self.latex) + html_table(self.title, self.lines() | notes)


def group_of(component: Any) -> str:
    """The name of a variable's or row's indexed component, without the clutter of Pyomo's GDP transformations."""
    name = component.parent_component().name
    if not name.startswith("_pyomo_gdp"):
        return re.sub(r"\[.*\]", "", name)
    if "disaggregatedVars" in name:
        return "gdp.disaggregated"
    return "gdp.bounds" if "_bounds" in name else f"gdp.{name.rsplit('.')[-1]}"


def _describe_origin(found: Inspection, built: Built) -> None:
    origin, edits = origin_of(built.block), built.edits
    found.title, found.equation = f"{built.problem.name}, {origin.name}", origin.formulation.equation or None
    found.latex = latex_of(built.block, [*edits.added, *edits.altered] if origin.formulation.exact else [])
    if (described := built.family.constants.describe(built.problem, built.block)) is not None:
        values, source = described
        found.big_m = {"smallest": float(values.min()), "largest": float(values.max()), "source": source}


def inspect(target: Any, formulation: str | None = None, *, time_limit: float = 60.0) -> Inspection:
    """Describe a model without solving it: its class, size, scaling, big M and relaxation.

    Args:
        target: A problem, or any Pyomo model.
        formulation: For a problem, the formulation to describe.
        time_limit: Seconds for the relaxation of a model with integers. 0 skips it.

    Returns:
        The description.
    """
    model = target if is_model(target) else build(target, formulation)
    form = extract(model)
    rows = Counter(map(group_of, form.rows)) + Counter(sos.name.split("[")[0] + " (SOS)" for sos in form.sos)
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
        title=model.name,
        problem_class=form.kind,
        variables=dict(Counter(map(group_of, form.variables))),
        integers=int(form.integer.sum()),
        rows=dict(rows),
        nonzeros=len(sizes["matrix"]),
        quadratic_terms=len(sizes["quadratic"]),
        ranges={name: (float(values.min()), float(values.max())) for name, values in sizes.items() if len(values)},
        solvers=[solver.name for solver in solvers.SOLVERS.values() if not form.missing(solver.takes)],
        form=form,
    )
    for name, (low, high) in found.ranges.items():
        if high >= LARGE or (high > WIDEST_RANGE * low and name in ("matrix", "objective")):
            found.warnings.append(f"bad scaling: the {name} coefficients run from {low:.2g} to {high:.2g}")
    if (block := built_block(model)) is not None:
        problem = current_problem(block)
        _describe_origin(found, (Built.of(form) if model is target else None) or Built.unedited(form, problem))
        found.warnings += warnings_of(model)
    if time_limit > 0 and (form.discrete or form.cones or form.matrix.nnz < QUICK_NONZEROS):
        found.relaxation = relaxation_value(model, time_limit)
    return found
