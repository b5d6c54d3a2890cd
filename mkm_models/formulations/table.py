"""The table of formulations. A new row here reaches the command line, the verifier, `compare` and the tests."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pyomo.common.gc_manager import PauseGC

from ..blocks import forget_rules
from ..blocks.dense import require_coefficients
from ..blocks.largest import count_subsets
from ..errors import InputError
from ..problems import MaximumKMin, Point, Problem, SemiSupervised, parameters_of
from . import disjunctive, mkm, mmc, s3vm, semi, smkm, strong, svm
from .maths import LATEX
from .origin import Formulation, Origin

_TABLE: dict[str, dict[str, Formulation]] = {}


def _row(model: str, name: str, *functions: Any, **traits: Any) -> None:
    _TABLE.setdefault(model, {})[name] = replace(
        Formulation(model, name, *functions), latex=LATEX[model][name], **traits
    )


# The first formulation of a model is the paper's own, which `build` and `export` default to.
_row("nmkm", "paper", mkm.paper, mkm.decode, mkm.encode)
_row("nmkm", "literal", mkm.literal, mkm.decode, mkm.encode, mirrored=True)
_row("lmkm", "paper", mkm.paper, mkm.decode, mkm.encode)
for _model in ("nmkm", "lmkm"):
    _row(_model, "dual", mkm.dual, mkm.decode_dual, value=mkm.dual_value, dual=True)
    _row(_model, "enumerated", mkm.enumerated, mkm.decode, mkm.encode)
_row("svm", "primal", svm.primal, svm.decode, svm.encode)
_row("svm", "dual", svm.dual, svm.decode_dual, dual=True)
_row("smkm", "paper", smkm.paper, semi.decode, smkm.encode_paper, big_m="global")
_row("smkm", "enumerated", smkm.enumerated, semi.decode, smkm.encode_paper, big_m="global")
_row("smkm", "compact", smkm.compact, semi.decode, smkm.encode_compact, big_m="per-row")
_row("s3vm", "paper", s3vm.paper, semi.decode, s3vm.encode, big_m="global")
_row("s3vm", "compact", s3vm.compact, semi.decode, s3vm.encode, big_m="per-row")
for _model in ("smkm", "s3vm"):
    _row(_model, "strong", strong.strong, semi.decode, strong.encode)
    _row(_model, "gdp-bigm", disjunctive.gdp_bigm, semi.decode, big_m="per-row")
    _row(_model, "gdp-hull", disjunctive.gdp_hull, semi.decode)
    _row(_model, "sos1", disjunctive.sos1, semi.decode, disjunctive.encode)
    _row(_model, "indicator", disjunctive.indicator, semi.decode, disjunctive.encode)
_row("mmc", "triangle", mmc.triangle, mmc.decode, mmc.encode)
_row("mmc", "compact", mmc.compact, mmc.decode, mmc.encode)
_row("mmc", "sdp", mmc.sdp, mmc.decode_relaxed, exact=False)
_row("mmc", "cuts", mmc.cuts, mmc.decode_relaxed, exact=False)


def formulations(model: str) -> dict[str, Formulation]:
    """A model's formulations by name, the paper's own first."""
    parameters_of(model)
    return dict(_TABLE[model])


def is_built_in(formulation: Formulation) -> bool:
    return not isinstance(formulation.build, _Registered)


def formulation_named(model: str, name: str | Formulation | None) -> Formulation:
    if isinstance(name, Formulation):
        return name
    known = formulations(model)
    if name is not None and name not in known:
        raise InputError(f"{model} has no formulation {name!r}; it has {', '.join(known)}")
    return known[name or next(iter(known))]


@dataclass(frozen=True)
class _Registered:
    """A user's function of the problem, and of the bounds too if it has a second parameter."""

    function: Callable[..., Any]

    def __call__(self, problem: Problem, bounds: Any) -> Any:
        return self.function(*(problem, bounds)[: len(inspect.signature(self.function).parameters)])


def register_formulation(
    model: str,
    name: str,
    build: Callable[..., Any],
    *,
    decode: Callable[[Any], Point] | None = None,
    latex: str = "",
    exact: bool = True,
) -> None:
    """Add a formulation of your own, which `solve`, `export`, `verify` and `compare` then know by `name`.

    `build(problem)` or `build(problem, bounds)` returns a ConcreteModel whose objective is the problem's. Unless
    `decode(model)` says otherwise, its variables are read by the names in the model's first formulation: a or w, b, d.
    """
    known = formulations(model)
    if name in known and is_built_in(known[name]):
        raise InputError(f"{model} already has a formulation {name!r}")
    if not re.fullmatch(r"\w[\w.+-]*", name) or not callable(build):
        raise InputError("a formulation needs a name of letters, digits and dashes, and a function that builds it")
    decode = decode or next(iter(known.values())).decode
    _TABLE[model][name] = Formulation(model, name, _Registered(build), decode, latex=latex, exact=exact)


def check_size(problem: Problem, formulation: Formulation) -> None:
    """Refuse a model that is too large before its kernel matrix is computed, let alone its rows."""
    if formulation.name == "enumerated" and isinstance(problem, MaximumKMin):
        count_subsets(len(problem.data), problem.k)
    kernel = getattr(problem, "kernel", None)
    if kernel in ("rbf", "poly") or (problem.name, kernel) == ("nmkm", "linear"):
        require_coefficients(len(problem.data) ** 2)


def assemble(problem: Problem, formulation: Formulation, bounds: Any = None, **options: Any) -> Any:
    """Build the model, and attach its `origin`."""
    assumes = None
    check_size(problem, formulation)
    if isinstance(problem, SemiSupervised):
        if problem.big_m is not None and formulation.big_m is None and is_built_in(formulation):
            takers = ", ".join(name for name, other in formulations(problem.name).items() if other.big_m)
            raise InputError(f"the `{formulation.name}` formulation takes no --big-m; those that do are {takers}")
        assumes = None if formulation.name == "sos1" else bounds.source
    elif bounds is not None and formulation.exact:
        assumes = f"some labelling has an objective of at most {bounds:.6g}"
    with PauseGC():
        model = formulation.build(problem, bounds, **options)
    if not hasattr(model, "component_objects"):
        raise InputError(f"the formulation {formulation.name!r} returned {type(model).__name__}, not a Pyomo model")
    model.origin = Origin(problem, formulation, bounds, assumes, options)
    return forget_rules(model)
