"""The back ends, what each takes, and how to get it."""

import functools
import importlib
import importlib.metadata
import importlib.util
import shutil
from dataclasses import dataclass
from typing import Any

from ..clock import Clock
from ..errors import InputError
from ..standard import Feature, Form
from .base import Outcome, Settings
from .outside import KNOWN, Outside, described


@functools.cache
def _package_version(package: str) -> str:
    return f"{package} {importlib.metadata.version(package)}"


@dataclass(frozen=True)
class Solver:
    """`module`, in this package, has `solve(form, settings, clock) -> Outcome`, and may have `version()`."""

    name: str
    module: str
    package: str
    takes: frozenset[Feature]
    classes: str
    duals: bool
    install: str
    executable: str | None = None
    proves_nonconvex: bool = False
    lazy_rows: bool = False  # it can take rows inside its tree
    first_order: bool = False  # it takes cheap steps, from any iterate and under our scaling
    outside: Outside | None = None  # for a solver that is reached through Pyomo

    @classmethod
    def through_pyomo(cls, who: Outside) -> "Solver":
        return cls(who.name, "pyomo_bridge", "", who.takes, who.classes, who.duals, who.install, outside=who)

    def solve(self, form: Form, settings: Settings, clock: Clock) -> Outcome:
        if self.outside is not None:
            return self.backend.solve(self.outside, form, settings, clock)
        return self.backend.solve(form, settings, clock)

    @property
    def installed(self) -> bool:
        if self.outside is not None:
            return self.outside.installed
        return bool(self.executable and shutil.which(self.executable)) or bool(importlib.util.find_spec(self.package))

    @property
    def backend(self) -> Any:
        return importlib.import_module(f".{self.module}", __package__)

    def load(self) -> Any:
        """Import it, if it is there."""
        return self.backend if self.installed else None

    @property
    def version(self) -> str:
        if self.outside is not None:
            return self.outside.version
        own = self.backend.version() if hasattr(self.backend, "version") else None
        return own or _package_version(self.package)


_ALL = frozenset(Feature) - {Feature.PSD}
_CONVEX = frozenset({Feature.QUADRATIC_OBJECTIVE, Feature.QUADRATIC_ROWS})
_CONIC = "LP, convex QP and QCP, SDP"
_MIXED = "LP, QP, QCP and NLP, each with integers, SOS and indicators"


def _extra(name: str) -> str:
    return f'install the `{name}` extra: pip install ".[{name}]" in a clone'


SOLVERS = {
    solver.name: solver
    for solver in [
        Solver(
            "scip",
            "scip",
            "pyscipopt",
            _ALL,
            _MIXED,
            False,
            "pip install pyscipopt",
            proves_nonconvex=True,
            lazy_rows=True,
        ),
        Solver(
            "ipopt",
            "ipopt",
            "casadi",
            _CONVEX | {Feature.NONCONVEX, Feature.NONLINEAR},
            "LP, QP, QCP and NLP (a local optimum if not convex)",
            True,
            _extra("ipopt") + ", or put the ipopt executable on PATH",
            executable="ipopt",
        ),
        Solver(
            "gurobi", "gurobi", "gurobipy", _ALL, _MIXED, True, _extra("gurobi"), proves_nonconvex=True, lazy_rows=True
        ),
        Solver(
            "highs",
            "highs",
            "highspy",
            frozenset({Feature.INTEGER, Feature.QUADRATIC_OBJECTIVE}),
            "LP, MILP and convex QP",
            True,
            "pip install highspy",
        ),
        Solver("clarabel", "clarabel", "clarabel", _CONVEX | {Feature.PSD}, _CONIC, True, "pip install clarabel"),
        Solver("scs", "scs", "scs", _CONVEX | {Feature.PSD}, _CONIC, True, "pip install scs", first_order=True),
    ]
}


THROUGH_PYOMO = {name: Solver.through_pyomo(who) for name, who in KNOWN.items()}


def solver_named(name: Any) -> Solver:
    """One of ours by name; one of Pyomo's as `pyomo:NAME`, or if it is well known by name alone; or a solver object."""
    if isinstance(name, Solver):
        return name
    if not isinstance(name, str):
        return Solver.through_pyomo(described(name))
    if name.startswith("pyomo:"):
        return Solver.through_pyomo(described(name.removeprefix("pyomo:")))
    if name not in (known := SOLVERS | THROUGH_PYOMO):
        raise InputError(
            f"unknown solver {name!r}; the solvers are {', '.join(known)}, and pyomo:NAME for Pyomo's others"
        )
    return known[name]
