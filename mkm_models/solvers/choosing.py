"""Which back end takes a model."""

from ..errors import UnsupportedError
from ..spelling import option
from ..standard import Feature, Form
from .base import Settings
from .catalogue import SOLVERS, THROUGH_PYOMO, Solver, solver_named


def _fitting(form: Form) -> str:
    able = [solver for solver in SOLVERS.values() if solver.can_solve(form)]
    return ", ".join(solver.name + ("" if solver.installed else " (not installed)") for solver in able) or "none"


def _fastest_first(form: Form, settings: Settings) -> list[str]:
    """Those of the default install."""
    if settings.cuts:
        return ["scip"]
    if form.cones:
        return ["scs"]
    return ["highs", "clarabel", "scip"] if form.features <= {Feature.INTEGER} else ["clarabel", "scip"]


def _refuse_unheeded(solver: Solver, form: Form, settings: Settings) -> None:
    """A setting that the solver would pass over."""
    known = SOLVERS | THROUGH_PYOMO
    if settings.cuts and not form.discrete:
        raise UnsupportedError(
            f"{option('cuts')} are separated in a search tree, and this {form.kind} has none. "
            "`cut_rounds` gives the bound of a relaxation with them."
        )
    if settings.cuts and not solver.lazy_rows:
        able = " or ".join(name for name, other in known.items() if other.lazy_rows)
        raise UnsupportedError(f"{solver.name} cannot separate {option('cuts')} in its tree; use {able}")
    if settings.node_limit is not None and form.discrete and not solver.limits_nodes:
        able = ", ".join(name for name, other in known.items() if other.limits_nodes)
        raise UnsupportedError(f"a node limit cannot be passed to {solver.name}. Solvers that take one: {able}.")


def _default(form: Form, settings: Settings) -> Solver:
    for name in [*_fastest_first(form, settings), *SOLVERS]:
        if SOLVERS[name].installed and SOLVERS[name].can_solve(form):
            return SOLVERS[name]
    raise UnsupportedError(f"no installed solver takes this {form.kind}. Solvers that do: {_fitting(form)}.")


def _require_fit(solver: Solver, form: Form) -> None:
    objection = solver.objection(form)
    if objection is not None:
        relax = f" With {option('relax')} it can solve the relaxation." if solver.can_solve(form.relaxed()) else ""
        raise UnsupportedError(
            f"{solver.name} cannot solve this {form.kind}: {objection.rstrip('.')}. "
            f"Solvers that can: {_fitting(form)}.{relax}"
        )
    if not solver.installed:
        raise UnsupportedError(
            f"{solver.name} is not installed; {solver.install}. Solvers for this {form.kind}: {_fitting(form)}."
        )


def choose(form: Form, name: str | Solver | None = None, settings: Settings | None = None) -> Solver:
    """The named solver, or an error that lists those that fit. With no name, the fastest of the default install."""
    settings = settings or Settings()
    if name is None:
        solver = _default(form, settings)
    else:
        solver = solver_named(name)
        _require_fit(solver, form)
    _refuse_unheeded(solver, form, settings)
    return solver


def others(form: Form, name: str) -> list[Solver]:
    """The solvers of the default install, apart from the named one, that can take this model."""
    able = [SOLVERS[other] for other in ("clarabel", "scip", "highs") if other != name]
    return [solver for solver in able if solver.installed and solver.can_solve(form)]
