"""What we know of the solvers that are reached through Pyomo: what each takes, and how it spells our settings."""

import contextlib
import importlib.util
import logging
import math
import shutil
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError, UnsupportedError
from ..standard import Feature

Options = Callable[[float | None, float, int | None], dict[str, Any]]  # from the seconds, the gap and the threads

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


@dataclass(frozen=True)
class Outside:
    """`interface` is a name for Pyomo's SolverFactory, or a solver object."""

    name: str
    interface: Any
    takes: frozenset[Feature]
    classes: str = "whatever its Pyomo interface declares"
    install: str = "see Pyomo's documentation of it"
    options: Options = lambda seconds, gap, threads: {}
    known: bool = False  # `options` carries our settings
    package: str | None = None  # if that is installed, `interface` uses it; otherwise Pyomo looks for an executable
    program: str | None = None
    duals: bool = False
    stops_as_feasible: bool = False  # at the gap limit
    single_threaded: bool = False

    def create(self) -> Any:
        import pyomo.environ as pyo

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


def _cplex(seconds: float | None, gap: float, threads: int | None) -> dict[str, Any]:
    return {"timelimit": seconds, "mip_tolerances_mipgap": gap, "mip_tolerances_absmipgap": gap, "threads": threads}


def _xpress(seconds: float | None, gap: float, threads: int | None) -> dict[str, Any]:
    return {"timelimit": seconds, "miprelstop": gap, "mipabsstop": gap, "threads": threads}


def _cbc(seconds: float | None, gap: float, threads: int | None) -> dict[str, Any]:
    parallel = threads if threads and threads > 1 else None  # 1 would start its thread pool
    return {"timeMode": "elapsed", "seconds": seconds, "ratioGap": gap, "allowableGap": gap, "threads": parallel}


def _glpk(seconds: float | None, gap: float, threads: int | None) -> dict[str, Any]:
    return {"tmlim": None if seconds is None else math.ceil(seconds), "mipgap": gap}


def _bonmin(seconds: float | None, gap: float, threads: int | None) -> dict[str, Any]:
    return {"bonmin.time_limit": seconds, "bonmin.allowable_fraction_gap": gap, "bonmin.allowable_gap": gap}


_MIQCP = "LP, convex QP and QCP, each with integers and SOS"
_SERIAL: dict[str, Any] = {"known": True, "single_threaded": True}
KNOWN = {
    who.name: who
    for who in [
        Outside(
            "cplex",
            "cplex_direct",
            _MIXED | {Feature.SOS},
            _MIQCP,
            "pip install cplex",
            _cplex,
            True,
            "cplex",
            "cplex",
            True,
        ),
        Outside(
            "xpress",
            "xpress_direct",
            _MIXED | {Feature.SOS},
            _MIQCP,
            "pip install xpress",
            _xpress,
            True,
            "xpress",
            "xpress",
            True,
        ),
        Outside("cbc", "cbc", _LINEAR, "LP and MILP", "put cbc on PATH", _cbc, known=True, program="cbc", duals=True),
        Outside(
            "glpk",
            "glpk",
            _LINEAR,
            "LP and MILP",
            "put glpsol on PATH",
            _glpk,
            program="glpsol",
            duals=True,
            stops_as_feasible=True,
            **_SERIAL,
        ),
        Outside(
            "bonmin",
            "bonmin",
            _MIXED | _LOCAL,
            "QP, QCP and NLP with integers (a local optimum if not convex)",
            "put bonmin on PATH",
            _bonmin,
            program="bonmin",
            **_SERIAL,
        ),
    ]
}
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


def _takes(name: str, interface: Any) -> frozenset[Feature]:
    """What is not declared is tried: an interface refuses what it cannot write, and our check what it then ignores."""
    if found := [takes for word, takes in _TAKES.items() if word in f"{name} {type(interface).__name__}".lower()]:
        return found[0]
    if not hasattr(interface, "has_capability"):
        return _MIXED | _LOCAL
    return _LOCAL.union(*(features for word, features in _DECLARED.items() if interface.has_capability(word)))


def described(solver: Any) -> Outside:
    """A solver by its name in Pyomo, or as an object."""
    from pyomo.contrib.solver.common.base import SolverBase
    from pyomo.opt.base.solvers import UnknownSolver

    if isinstance(solver, str) and solver in KNOWN:
        return KNOWN[solver]
    interface = Outside("", solver, frozenset()).create()
    if isinstance(interface, UnknownSolver):
        raise UnsupportedError(f"Pyomo knows no solver {solver!r}, and no program of that name is on PATH")
    if not (isinstance(interface, SolverBase) or (hasattr(interface, "solve") and hasattr(interface, "options"))):
        raise InputError(f"the solver must be a name, or an object from Pyomo's SolverFactory; got {solver!r}")
    name = solver if isinstance(solver, str) else str(getattr(interface, "name", None) or type(interface).__name__)
    for who in KNOWN.values():
        if name in (who.interface, f"{who.name}_persistent") or (name == who.name and who.package is None):
            return replace(who, name=f"pyomo:{name}", interface=solver, package=None, program=None)
    return Outside(f"pyomo:{name}", solver, _takes(name, interface))
