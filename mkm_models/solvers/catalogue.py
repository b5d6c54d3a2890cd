"""The back ends, what each takes, and how to get it."""

import functools
import importlib
import importlib.metadata
import importlib.util
import shutil
from dataclasses import dataclass
from types import ModuleType

from ..clock import Clock
from ..errors import InputError
from ..standard import Feature, Form
from .base import Outcome, Settings
from .outside import KNOWN, Outside, described


@functools.cache
def _package_version(package: str) -> str:
    return f"{package} {importlib.metadata.version(package)}"


@dataclass(frozen=True, kw_only=True)
class Solver:
    """`module` is in this package. It has `solve(form, settings, clock)`, and may have `version()` and `load()`."""

    name: str
    module: str
    package: str
    takes: frozenset[Feature]
    classes: str
    install: str
    duals: bool = False
    executable: str | None = None
    proves_nonconvex: bool = False
    lazy_rows: bool = False  # it can take rows inside its tree, lazy ones and cuts
    limits_nodes: bool = False
    completes_start: bool = False  # a start may lack some values
    first_order: bool = False  # it takes cheap steps, from any iterate and under our scaling
    looks_at_rows: bool = False  # the features do not decide, and its module's `unfit(form)` names what does not fit
    outside: Outside | None = None  # for a solver that is reached through Pyomo

    @classmethod
    def through_pyomo(cls, who: Outside) -> "Solver":
        return cls(
            name=who.name,
            module="backends.pyomo_bridge",
            package="",
            takes=who.takes,
            classes=who.classes,
            install=who.install,
            duals=who.duals,
            limits_nodes="nodes" in who.spelling,
            outside=who,
        )

    def objection(self, form: Form) -> str | None:
        """Why it cannot solve this model, if it cannot."""
        unfit = self.backend.unfit(form) if self.looks_at_rows else None
        lacking = form.missing(self.takes)
        return unfit or (f"it does not take {lacking}" if lacking else None)

    def can_solve(self, form: Form) -> bool:
        return self.objection(form) is None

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
    def backend(self) -> ModuleType:
        return importlib.import_module(f".{self.module}", __package__)

    def load(self) -> None:
        """Import it and load its compiled code, if it is there, so that a timed run does not pay for that."""
        if self.installed and hasattr(self.backend, "load"):
            self.backend.load()

    @property
    def version(self) -> str:
        if self.outside is not None:
            return self.outside.version
        own = self.backend.version() if hasattr(self.backend, "version") else None
        return own or _package_version(self.package)


_ALL_BUT_PSD = frozenset(Feature) - {Feature.PSD}
_CONVEX = frozenset({Feature.QUADRATIC_OBJECTIVE, Feature.QUADRATIC_ROWS})
_CONIC = "LP, convex QP and QCP, SDP"
_MIXED = "LP, QP, QCP and NLP, each with integers, SOS and indicators"


def _extra(name: str) -> str:
    return f'install the `{name}` extra: pip install ".[{name}]" in a clone'


_OWN_BACK_ENDS = [
    Solver(
        name="scip",
        module="backends.scip",
        package="pyscipopt",
        takes=_ALL_BUT_PSD,
        classes=_MIXED,
        install="pip install pyscipopt",
        proves_nonconvex=True,
        lazy_rows=True,
        limits_nodes=True,
    ),
    Solver(
        name="ipopt",
        module="backends.ipopt",
        package="casadi",
        takes=_CONVEX | {Feature.NONCONVEX, Feature.NONLINEAR},
        classes="LP, QP, QCP and NLP (a local optimum if not convex)",
        install=_extra("ipopt") + ", or put the ipopt executable on PATH",
        duals=True,
        executable="ipopt",
    ),
    Solver(
        name="gurobi",
        module="backends.gurobi",
        package="gurobipy",
        takes=_ALL_BUT_PSD,
        classes=_MIXED,
        install=_extra("gurobi"),
        duals=True,
        proves_nonconvex=True,
        lazy_rows=True,
        limits_nodes=True,
        completes_start=True,
    ),
    Solver(
        name="highs",
        module="backends.highs",
        package="highspy",
        takes=frozenset({Feature.INTEGER, Feature.QUADRATIC_OBJECTIVE}),
        classes="LP, MILP and convex QP",
        install="pip install highspy",
        duals=True,
        limits_nodes=True,
    ),
    Solver(
        name="clarabel",
        module="backends.clarabel",
        package="clarabel",
        takes=_CONVEX | {Feature.PSD},
        classes=_CONIC,
        install="pip install clarabel",
        duals=True,
    ),
    Solver(
        name="scs",
        module="backends.scs",
        package="scs",
        takes=_CONVEX | {Feature.PSD},
        classes=_CONIC,
        install="pip install scs",
        duals=True,
        first_order=True,
    ),
    Solver(
        name="switch",
        module="switch",
        package="numba",
        takes=_CONVEX | {Feature.INTEGER, Feature.INTEGER_QUADRATIC, Feature.INDICATOR},
        classes="convex MIQP and MILP whose binaries switch rows, with one convex quadratic row",
        install="pip install numba",
        limits_nodes=True,
        completes_start=True,
        looks_at_rows=True,
    ),
]
SOLVERS = {solver.name: solver for solver in _OWN_BACK_ENDS}
THROUGH_PYOMO = {name: Solver.through_pyomo(who) for name, who in KNOWN.items()}


def solver_named(name: object) -> Solver:
    """One of ours by name; one of Pyomo's as `pyomo:NAME`, or if it is well known by name alone; or a solver object."""
    if isinstance(name, Solver):
        return name
    if not isinstance(name, str):
        return Solver.through_pyomo(described(name))
    if name.startswith("pyomo:"):
        return Solver.through_pyomo(described(name.removeprefix("pyomo:")))
    known = SOLVERS | THROUGH_PYOMO
    if name not in known:
        raise InputError(
            f"unknown solver {name!r}; the solvers are {', '.join(known)}, and pyomo:NAME for Pyomo's others"
        )
    return known[name]
