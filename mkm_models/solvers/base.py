"""What goes into a back end, and what comes out."""

import enum
import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyomo.environ as pyo

from ..errors import InputError, UnsupportedError
from ..limits import DEFAULT_GAP
from ..methods.driver.terms import Terms
from ..standard import Form
from ..standard.checks import TOLERANCE

Watch = Callable[[float | None, float | None, int | None], object]  # of the incumbent's value, the bound and the nodes
Separator = Callable[[np.ndarray], Form]  # gives the rows that a point violates, over the model's columns
Options = Mapping[str, object]
FINEST_GAP = 1e-6  # below it the solvers' tolerances decide, not the search
LARGEST_FINITE = 1e19  # solvers spell infinity as 1e20 or more


class TooLargeForLicence(UnsupportedError):
    """A size-limited licence refuses the model. A loop that adds rows can keep what its earlier rounds proved."""


@dataclass(frozen=True)
class Scaling:
    """A weight for each row and each variable's bounds, and for each PSD matrix X the d in diag(d) X diag(d)."""

    rows: np.ndarray
    bounds: np.ndarray
    cones: list[np.ndarray]


@dataclass(frozen=True)
class Settings:
    """`options` are the user's, passed through. `tuning` is ours, by solver name, and yields to them."""

    gap: float | None = None
    threads: int | None = None
    log: bool = False
    seed: int | None = None
    options: Options = field(default_factory=dict)
    tuning: Mapping[str, Options] = field(default_factory=dict)
    start: np.ndarray | None = None
    first: Sequence[pyo.Var] = ()  # the variables to branch on before all others
    node_limit: int | None = None
    watch: Watch | None = None  # called as the search goes on
    separate: Separator | None = None  # for lazy rows, which are part of the model
    cuts: Mapping[str, Separator] = field(default_factory=dict)  # for valid rows at fractional points, by family
    permutation: int | None = None  # the seed of a random order of the rows and columns
    resume: object = None  # the `state` of a run on the same variables, with rows added or removed since
    scaling: Scaling | None = None  # for SCS, in place of its own
    tolerance: float = TOLERANCE
    terms: Terms = field(default_factory=Terms)  # for `switch`: its cluster, checkpoint and certificate

    def __post_init__(self) -> None:
        if self.gap is not None and not 0 <= self.gap < math.inf:
            raise InputError(f"the gap must be a number of at least 0; got {self.gap}")
        if self.threads is not None and self.threads < 1:
            raise InputError(f"the number of threads must be at least 1; got {self.threads}")
        for what, count in (("node limit", self.node_limit), ("permutation's seed", self.permutation)):
            if count is not None and not (isinstance(count, numbers.Integral) and count >= 0):
                raise InputError(f"the {what} must be a whole number of at least 0; got {count}")

    @property
    def target(self) -> float:
        """The gap at which an answer counts as optimal."""
        return DEFAULT_GAP if self.gap is None else max(self.gap, FINEST_GAP)

    @property
    def solver_gap(self) -> float:
        """What a branch and bound is asked for. The rest is room for recomputing the objective."""
        return (DEFAULT_GAP if self.gap is None else self.gap) / 2

    def merged(self, solver: str, ours: Options) -> dict[str, Any]:
        """All options for `solver`, in rising order of precedence, without those that are None."""
        merged = {**ours, **self.tuning.get(solver, {}), **self.options}
        return {key: value for key, value in merged.items() if value is not None}


class Stop(enum.Enum):
    """Why a run ended, which is a separate matter from whether it has a solution."""

    CONVERGED = "converged"
    LIMIT = "limit"
    NODE_LIMIT = "node limit"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    INFEASIBLE_OR_UNBOUNDED = "infeasible or unbounded"
    TROUBLE = "numerical trouble"

    @property
    def is_early(self) -> bool:
        return self in (Stop.LIMIT, Stop.NODE_LIMIT, Stop.TROUBLE)


@dataclass
class Outcome:
    """A back end's report, unchecked. A dual is the objective's rate of change with the row's right-hand side."""

    stop: Stop
    message: str
    x: np.ndarray | None = None
    bound: float | None = None
    duals: np.ndarray | None = None
    cone_duals: list[np.ndarray] = field(default_factory=list)
    nodes: int | None = None
    root_bound: float | None = None  # when the search left its root, after the cuts there
    cuts_added: dict[str, int] = field(default_factory=dict)  # by family, of `Settings.cuts`
    state: object = None
    warnings: list[str] = field(default_factory=list)


@dataclass
class Result:
    """A checked run. `x` is there only if it satisfies the model; the `outcome` has what the solver said."""

    solver: str
    version: str
    status: str
    x: np.ndarray | None
    objective: float | None
    bound: float | None
    seconds: float
    warnings: list[str]
    outcome: Outcome


def typed(value: object, like: object = None) -> Any:
    """An option from the command line, as the type of the present value `like`, or else as what it looks like."""
    if not isinstance(value, str) or isinstance(like, str):
        return float(value) if isinstance(like, float) else value  # type: ignore[arg-type]
    if value.lower() in ("true", "false") or (isinstance(like, bool) and value in ("0", "1")):
        return value.lower() in ("true", "1")
    for kind in (float,) if isinstance(like, float) else (int, float):
        try:
            return kind(value)
        except ValueError:
            continue
    if like is not None:
        raise ValueError(value)
    return value


def bad_option(solver: str, key: str, value: object) -> InputError:
    return InputError(f"{solver} rejects the option {key}={value}: the name is unknown, or the value does not fit it")


def finite(value: float | None) -> float | None:
    return None if value is None or not abs(value) < LARGEST_FINITE else float(value)
