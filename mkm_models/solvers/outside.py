"""What we know of the solvers that are reached through Pyomo: what each takes, and how it spells our settings."""

import contextlib
import importlib.util
import logging
import shutil
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pyomo.environ as pyo

from ..errors import InputError, UnsupportedError
from ..standard import Feature

Interface = Any  # Pyomo's three generations of solver interfaces have no base in common

_LINEAR = frozenset({Feature.INTEGER})
_QUADRATIC = frozenset({Feature.QUADRATIC_OBJECTIVE, Feature.QUADRATIC_ROWS})
_MIXED = _LINEAR | _QUADRATIC | {Feature.INTEGER_QUADRATIC}
_LOCAL = frozenset({Feature.NONCONVEX, Feature.NONLINEAR})


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Pyomo logs what we report ourselves."""
    logger = logging.getLogger("pyomo")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


@dataclass(frozen=True, kw_only=True)
class Outside:
    """`interface` is a name for Pyomo's SolverFactory, or a solver object.

    `spelling` has the solver's own options for our `seconds`, `gap`, `threads`, `seed` and `nodes`.
    """

    name: str
    interface: Interface
    takes: frozenset[Feature]
    classes: str = "whatever its Pyomo interface declares"
    install: str = "see Pyomo's documentation of it"
    spelling: Mapping[str, list[str]] = field(default_factory=dict)
    package: str | None = None  # if that is installed, `interface` uses it; otherwise Pyomo looks for an executable
    program: str | None = None
    duals: bool = False
    stops_as_feasible: bool = False  # at the gap limit

    @property
    def known(self) -> bool:
        """Whether we know how to pass our settings to it."""
        return bool(self.spelling)

    def create(self) -> Interface:
        if not isinstance(self.interface, str):
            return self.interface
        by_executable = self.package is not None and not importlib.util.find_spec(self.package)
        with quiet():
            return pyo.SolverFactory(self.name if by_executable else self.interface)

    @property
    def installed(self) -> bool:
        if self.program is not None:  # without loading the solver, which can take a second and print a licence notice
            return bool(shutil.which(self.program) or (self.package and importlib.util.find_spec(self.package)))
        interface = self.create()
        with quiet():
            try:
                return bool(interface.available(exception_flag=False))
            except TypeError:  # Pyomo's newer interfaces have no such keyword
                return bool(interface.available())

    @property
    def version(self) -> str:
        with quiet():
            numbers = self.create().version() or ()
        return f"{self.name} {'.'.join(map(str, numbers)) or 'of unknown version'} (through Pyomo)"


_MIQCP = "LP, convex QP and QCP, each with integers and SOS"
_WELL_KNOWN = [
    Outside(
        name="cplex",
        interface="cplex_direct",
        takes=_MIXED | {Feature.SOS},
        classes=_MIQCP,
        install="pip install cplex",
        spelling={
            "seconds": ["timelimit"],
            "gap": ["mip_tolerances_mipgap", "mip_tolerances_absmipgap"],
            "threads": ["threads"],
            "seed": ["randomseed"],
            "nodes": ["mip_limits_nodes"],
        },
        package="cplex",
        program="cplex",
        duals=True,
    ),
    Outside(
        name="xpress",
        interface="xpress_direct",
        takes=_MIXED | {Feature.SOS},
        classes=_MIQCP,
        install="pip install xpress",
        spelling={
            "seconds": ["timelimit"],
            "gap": ["miprelstop", "mipabsstop"],
            "threads": ["threads"],
            "seed": ["randomseed"],
            "nodes": ["maxnode"],
        },
        package="xpress",
        program="xpress",
        duals=True,
    ),
    Outside(
        name="cbc",
        interface="cbc",
        takes=_LINEAR,
        classes="LP and MILP",
        install="put cbc on PATH",
        spelling={
            "seconds": ["seconds"],
            "gap": ["ratioGap", "allowableGap"],
            "threads": ["threads"],
            "seed": ["randomCbcSeed"],
            "nodes": ["maxNodes"],
        },
        program="cbc",
        duals=True,
    ),
    Outside(
        name="glpk",
        interface="glpk",
        takes=_LINEAR,
        classes="LP and MILP",
        install="put glpsol on PATH",
        spelling={"seconds": ["tmlim"], "gap": ["mipgap"]},
        program="glpsol",
        duals=True,
        stops_as_feasible=True,
    ),
    Outside(
        name="bonmin",
        interface="bonmin",
        takes=_MIXED | _LOCAL,
        classes="QP, QCP and NLP with integers (a local optimum if not convex)",
        install="put bonmin on PATH",
        spelling={
            "seconds": ["bonmin.time_limit"],
            "gap": ["bonmin.allowable_fraction_gap", "bonmin.allowable_gap"],
            "seed": ["bonmin.random_generator_seed"],
            "nodes": ["bonmin.node_limit"],
        },
        program="bonmin",
    ),
]
KNOWN = {who.name: who for who in _WELL_KNOWN}
# Interfaces that declare nothing, or too much, by a word in their name. Ipopt ignores integrality and SOS unasked.
_TAKES = {
    "ipopt": _QUADRATIC | _LOCAL,
    "highs": frozenset({Feature.INTEGER, Feature.QUADRATIC_OBJECTIVE}),
    "scip": _MIXED | _LOCAL | {Feature.SOS},
    "gurobi": _MIXED | {Feature.SOS, Feature.NONCONVEX},
    **{name: who.takes for name, who in KNOWN.items()},
}
_DECLARED = {
    "integer": {Feature.INTEGER, Feature.INTEGER_QUADRATIC},
    "quadratic_objective": {Feature.QUADRATIC_OBJECTIVE},
    "quadratic_constraint": {Feature.QUADRATIC_ROWS},
    "sos1": {Feature.SOS},
}


def _takes(name: str, interface: Interface) -> frozenset[Feature]:
    """What is not declared is tried: an interface refuses what it cannot write, and our check what it then ignores."""
    for word, takes in _TAKES.items():
        if word in f"{name} {type(interface).__name__}".lower():
            return takes
    if not hasattr(interface, "has_capability"):
        return _MIXED | _LOCAL
    return _LOCAL.union(*(features for word, features in _DECLARED.items() if interface.has_capability(word)))


def described(solver: object) -> Outside:
    """A solver by its name in Pyomo, or as an object."""
    from pyomo.contrib.solver.common.base import SolverBase
    from pyomo.opt.base.solvers import UnknownSolver

    if isinstance(solver, str) and solver in KNOWN:
        return KNOWN[solver]
    interface = Outside(name="", interface=solver, takes=frozenset()).create()
    if isinstance(interface, UnknownSolver):
        raise UnsupportedError(f"Pyomo knows no solver {solver!r}, and no program of that name is on PATH")
    if not (isinstance(interface, SolverBase) or (hasattr(interface, "solve") and hasattr(interface, "options"))):
        raise InputError(f"the solver must be a name, or an object from Pyomo's SolverFactory; got {solver!r}")
    name = solver if isinstance(solver, str) else str(getattr(interface, "name", None) or type(interface).__name__)
    for who in KNOWN.values():
        if name in (who.interface, f"{who.name}_persistent") or (name == who.name and who.package is None):
            return replace(who, name=f"pyomo:{name}", interface=solver, package=None, program=None)
    return Outside(name=f"pyomo:{name}", interface=solver, takes=_takes(name, interface))
