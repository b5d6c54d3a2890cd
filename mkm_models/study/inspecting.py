"""A model's size, scaling and strength, without solving it."""

import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .. import solvers
from ..api import build
from ..clock import Clock
from ..core.edited.latex import latex_of
from ..core.edited.standing import Built, Standing
from ..core.formulation import Model, built_block, is_model, origin_of
from ..core.problem import Problem
from ..core.run import Run
from ..core.solving.lazy_rows import solve_with_lazy_rows
from ..errors import InputError, MKMError
from ..files import plain
from ..standard import Form, extract
from ..text import html_maths, html_table, number, printable

LARGE = 1e6  # a coefficient from which a solver's tolerances turn into real slack
QUICK_NONZEROS = 200_000  # a continuous model with more is not solved just to be inspected
FEWEST_TO_FOLD = 4  # components, so that L1 and L2 keep their names
WIDEST_RANGE = 1e9  # of a matrix's coefficients; past it, a solver's tolerances swallow the smallest


def relaxation_value(model: Model, time_limit: float = 60.0) -> float | None:
    """The continuous relaxation's optimum, with any lazy rows: infinite if unbounded, None if not found in time."""
    block = built_block(model)
    separate = None if block is None else origin_of(block).outermost.formulation.separate
    form = extract(model if separate is None else model.clone()).relaxed()
    values = form.point()
    try:
        _, result = solve_with_lazy_rows(form, Run(separate=separate, clock=Clock(time_limit)))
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

    def summary(self) -> dict[str, object]:
        return plain({name: value for name, value in vars(self).items() if name != "form"})

    def lines(self) -> dict[str, object]:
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


def group_of(component: Model) -> str:
    """The name of a variable's or row's indexed component, without the clutter of Pyomo's GDP transformations."""
    name = component.parent_component().name
    if not name.startswith("_pyomo_gdp"):
        return re.sub(r"\[.*\]", "", name)
    if "disaggregatedVars" in name:
        return "gdp.disaggregated"
    return "gdp.bounds" if "_bounds" in name else f"gdp.{name.rsplit('.')[-1]}"


def _counted_groups(members: list[Model]) -> dict[str, int]:
    """A model from a file has a component for each row. Several whose names differ only in digits count as one."""
    counts = Counter(map(group_of, members))
    patterns = {name: re.sub(r"\d+", "#", name) for name, count in counts.items() if count == 1}
    alike = Counter(patterns.values())
    folded: Counter[str] = Counter()
    for name, count in counts.items():
        folded[patterns[name] if alike[patterns.get(name, "")] >= FEWEST_TO_FOLD else name] += count
    return dict(folded)


def _describe_origin(found: Inspection, whole: Built, parts: list[Built]) -> None:
    formulation = whole.origin.formulation
    found.title = f"{whole.problem.name}, {formulation.name}"
    found.equation = formulation.equation or None
    found.latex = formulation.latex if isinstance(formulation.latex, str) else ""
    if len(parts) != 1:
        return
    built = parts[0]
    edited = [*built.edits.added, *built.edits.altered] if built.origin.formulation.exact else []
    found.latex = found.latex or latex_of(built.block, edited)
    described = built.family.constants.describe(built.problem, built.block)
    if described is not None:
        values, source = described
        found.big_m = {"smallest": float(values.min()), "largest": float(values.max()), "source": source}


def inspect(target: Problem | Model, formulation: str | None = None, *, time_limit: float = 60.0) -> Inspection:
    """Describe a model without solving it: its class, size, scaling, big M and relaxation.

    Args:
        target: A problem, or any Pyomo model.
        formulation: For a problem, the formulation to describe.
        time_limit: Seconds for the relaxation of a model with integers. 0 skips it.

    Returns:
        The description.
    """
    if is_model(target) and formulation is not None:
        raise InputError("a model is inspected as it stands; `formulation` needs a problem")
    model = target if is_model(target) else build(target, formulation)
    form = extract(model)
    rows = Counter(_counted_groups(form.rows)) + Counter(sos.name.split("[")[0] + " (SOS)" for sos in form.sos)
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
        variables=_counted_groups(form.variables),
        integers=int(form.integer.sum()),
        rows=dict(rows),
        nonzeros=len(sizes["matrix"]),
        quadratic_terms=len(sizes["quadratic"]),
        ranges={name: (float(values.min()), float(values.max())) for name, values in sizes.items() if len(values)},
        solvers=[solver.name for solver in solvers.SOLVERS.values() if solver.can_solve(form)],
        form=form,
    )
    for name, (low, high) in found.ranges.items():
        if high >= LARGE or (high > WIDEST_RANGE * low and name in ("matrix", "objective")):
            found.warnings.append(f"bad scaling: the {name} coefficients run from {low:.2g} to {high:.2g}")
    standing = Standing.of(form, fresh=model is not target)
    if standing.whole is not None:
        _describe_origin(found, standing.whole, standing.parts)
    found.warnings += standing.warnings()
    if time_limit > 0 and (form.discrete or form.cones or form.matrix.nnz < QUICK_NONZEROS):
        found.relaxation = relaxation_value(model, time_limit)
    return found
