"""The public tools that study a formulation. Each takes a problem, any Pyomo model, or the path of a model file."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from ..core.formulation import Model, built_block, is_model, origin_of
from ..core.problem import Problem
from ..core.registry import family_of
from ..errors import InputError
from ..files import PathLike
from ..readers import read_model
from ..tools.big_m.audit import Audit, audited
from ..tools.big_m.tighten import tightened
from ..tools.hulls.hull import Hull
from ..tools.relaxations.strength import Order, Strength, compare_all, compare_two
from ..tools.rounds import Cuts, rounds_of
from ..tools.snapshot import require_one_relaxation, snapshot, without_disjunctions
from ..tools.work import DEFAULT_SECONDS, Progress, working
from .building import build

Target: TypeAlias = "Problem | Model | PathLike"
UNCENTRED = {"centre": False}  # so that `b` means the same in all formulations of a problem


def model_of(target: Target, formulation: str | None = None) -> Model:
    if isinstance(target, Problem):
        return build(target, formulation)
    if formulation is not None:
        raise InputError("a model is studied as it stands; a formulation needs a problem")
    if isinstance(target, str | os.PathLike):
        return read_model(target)
    if not is_model(target):
        raise InputError(f"give a problem, a Pyomo model or the path of a model file; got {type(target).__name__}")
    return target


def audit(
    target: Target,
    formulation: str | None = None,
    *,
    time_limit: float = DEFAULT_SECONDS,
    progress: Progress | None = None,
) -> Audit:
    """Find out whether a model's big Ms cut off its optimum, how large they need to be, and which rows are redundant.

    Args:
        target: A problem, a Pyomo model or a model file.
        formulation: For a problem, the formulation to audit.
        time_limit: Seconds. What is not settled by then is reported as unknown.
        progress: Called with a few words at each stage.

    Returns:
        A report with the table `big_m`, the verdict `cuts_off`, any `better_point`, and the `redundant` rows.
    """
    with working(time_limit, progress) as work:
        return audited(snapshot(without_disjunctions(model_of(target, formulation))), work)


def tighten(
    model: Target,
    cutoff: float | None = None,
    *,
    formulation: str | None = None,
    time_limit: float = DEFAULT_SECONDS,
    progress: Progress | None = None,
) -> Model:
    """Copy a model with smaller big Ms and bounds, and the same optimum.

    Args:
        model: A problem, a Pyomo model or a model file.
        cutoff: An objective that some feasible point is known to reach. By default a short solve finds one.
        formulation: For a problem, the formulation to tighten.
        time_limit: Seconds. The copy is valid however early the work stops.
        progress: Called with a few words at each stage.

    Returns:
        The copy. Its attribute `tightening` says what changed.
    """
    with working(time_limit, progress) as work:
        return tightened(model_of(model, formulation), cutoff, work, is_reached=False)


def hull(
    model: Target,
    on: object = None,
    *,
    formulation: str | None = None,
    time_limit: float = DEFAULT_SECONDS,
    progress: Progress | None = None,
) -> Hull:
    """Take the convex hull of a model's integer points, in exact arithmetic.

    Args:
        model: A problem, a Pyomo model or a model file.
        on: The variables to project on, or their names. The default is the integer ones, or all if there are none.
        formulation: For a problem, the formulation to take.
        time_limit: Seconds for each question that is put to the hull.
        progress: Called with a few words at each stage.

    Returns:
        The hull. Its `dimension`, `points` and `facets` are computed when they are asked for, and
        `classify(inequality)` gives `invalid`, `valid` or `facet` without listing anything.
    """
    return Hull(snapshot(model_of(model, formulation)), on, time_limit, progress)


def strength(
    first: "Target | Mapping[str, Target]",
    second: "Target | Sequence[str] | None" = None,
    on: object = None,
    *,
    objective: bool | None = None,
    time_limit: float = DEFAULT_SECONDS,
    progress: Progress | None = None,
) -> Strength | Order:
    """Find out whose continuous relaxation lies inside the other's.

    Args:
        first: A problem, a Pyomo model or a model file; or a dict of two or more, by name.
        second: The other model. After a problem, it may be a list of its formulations, by default all that are exact.
        on: The variables to compare, or their names. The default is those that have the same name in both.
        objective: Whether to compare the objective's epigraph too. With no `on`, that is done if an objective has a
            variable which the other model lacks.
        time_limit: Seconds. What is not settled by then is reported as unknown.
        progress: Called with a few words at each stage.

    Returns:
        For two models, a report with the `verdict` and its `witnesses`. For more, their order: a `table`, and the
        reports of all `pairs`.
    """
    with working(time_limit, progress) as work:
        forms = {name: snapshot(model) for name, model in named_models(first, second).items()}
        return (compare_two if len(forms) == 2 else compare_all)(forms, on, objective, work)


def cut_rounds(
    model: Target,
    cuts: Cuts,
    *,
    formulation: str | None = None,
    rounds: int = 50,
    optimum: float | None = None,
    time_limit: float = DEFAULT_SECONDS,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """Add violated cuts to a model's relaxation, round by round, and see how much of the gap each family closes.

    Args:
        model: A problem, a Pyomo model or a model file.
        cuts: For each family's name, a function of the model that returns rows which its current values violate.
        formulation: For a problem, the formulation to take.
        rounds: The most rounds.
        optimum: The objective that the gap is measured to. By default the model is solved, in half the time.
        time_limit: Seconds.
        progress: Called with a few words at each stage.

    Returns:
        A line for each `round` from 0, with the `bound`, the `rows` added and the `gap_closed`. For each family there
        is its part of those rows, and the bound and the gap closed when it is the only one.
    """
    with working(time_limit, progress) as work:
        return rounds_of(model_of(model, formulation), cuts, rounds, optimum, work)


def named_models(first: "Target | Mapping[str, Target]", second: "Target | Sequence[str] | None") -> dict[str, Model]:
    if isinstance(first, Mapping) and not is_model(first) and second is None:
        models = {str(name): model_of(target) for name, target in first.items()}
    elif isinstance(first, Problem) and (second is None or isinstance(second, list | tuple)):
        exact = [name for name, formulation in family_of(first).formulations.items() if formulation.exact]
        models = {name: build(first, name, techniques=UNCENTRED) for name in second or exact}
    else:
        targets = [first] if second is None else [first, second]
        loaded = [model_of(target) for target in targets]
        names = [_name_of(target, model) for target, model in zip(targets, loaded)]
        is_telling = len(set(names)) == len(names) and "unknown" not in names
        models = dict(zip(names if is_telling else ("first", "second"), loaded))
    if len(models) < 2:
        raise InputError("a comparison needs two models, or two formulations of a problem")
    for model in models.values():
        require_one_relaxation(model)
    return models


def _name_of(target: Target, model: Model) -> str:
    if isinstance(target, str | os.PathLike):
        return Path(target).name
    block = built_block(model)
    return model.name.strip("'") if block is None else origin_of(block).name
