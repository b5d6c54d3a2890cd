"""`compare`."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...errors import InputError
from ...files import make_folder
from .. import options as o
from .. import terminal
from ..command import Reply, saving
from ..model_options import ModelOptions
from ..reporting import Baseline, Journal, show_report, show_table
from ..solving import check_outputs
from ..target import Target
from .words import FUNCTION_MARK, contestants_of, own_instances, problems_of, sweep_of

if TYPE_CHECKING:
    import pandas as pd


_COMPARED = "A model, or several, as in svm,s3vm; your functions, as in FILE.py:f,g; a model file; or a folder of them."
_INSTANCES = "Files, or names from `mkm instances`; what your functions take; or further model files or folders."
_SWEPT = "Vary a model option, a technique, seed, labelled, unlabelled, or a solver's option, as scip:NAME."


def _comparison(runs: "pd.DataFrame", wide: bool, baseline: str | None, cautions: list[str]) -> Reply:
    from ... import study
    from ...study.reporting.summary import mean_accuracies
    from ...study.results import for_print
    from ...study.runs.names import contestant_names, repeat_names
    from ...study.tables import records

    rows = records(runs)
    titled = list(zip(repeat_names(runs) + ", " + contestant_names(runs), rows))
    warnings = [f"{title}: {row['flag']}" for title, row in titled if row["flag"]]
    warnings += [f"{title}: {row['status']}: {row['note']}" for title, row in titled if row["seconds"] is None]
    warnings += dict.fromkeys(cautions)
    accuracies = mean_accuracies(runs)
    found = None
    if (runs["status"] != "refused").any():
        try:
            found = study.report(runs, baseline=baseline)
        except InputError as error:  # a baseline that could not run must not cost the runs
            warnings.append(str(error))
            found = study.report(runs)

    def show() -> None:
        if wide and found is not None:
            show_table(found.tables["instances"])
        else:
            terminal.frame(for_print(runs))
            print()
        if len(accuracies) and not wide:
            print("Mean accuracy")
            terminal.frame(accuracies)
            print()
        if found is not None:
            show_report(found)

    record = {
        "rows": rows,
        "summary": records(study.shifted_geometric_means(runs)) if found else [],
        "tests": records(found.tests) if found else [],
        "accuracy": records(accuracies),
        "flagged": int((runs["flag"] != "").sum()),
        "warnings": warnings,
    }
    has_answer = runs["objective"].notna() | runs["bound"].notna() | (runs["status"] == "infeasible")
    return Reply(record, show, bool(has_answer.any()), warnings)


def compare(
    model: Annotated[str, typer.Argument(help=_COMPARED, metavar="MODEL")],
    parameters: ModelOptions,
    reading: o.DataOptions,
    tuning: o.SolverOptions,
    running: o.RunnerOptions,
    data: Annotated[list[str] | None, typer.Argument(help=_INSTANCES, metavar="DATA...", show_default=False)] = None,
    formulation: o.Formulations = None,
    method: o.Methods = None,
    solver: o.Solvers = None,
    sweep: Annotated[list[str] | None, o.option(_SWEPT, metavar="NAME=V,V")] = None,
    solver_seeds: Annotated[int, o.option("Repeat each run with this many solver seeds.", panel="Solving")] = 1,
    permutations: Annotated[int, o.option("Solve in this many orders of rows and columns.", panel="Solving")] = 1,
    time_limit: Annotated[
        float, o.option("Seconds for each run. Default: 60.", panel="Solving", metavar="SECONDS")
    ] = 60,
    node_limit: Annotated[int | None, o.option("Nodes for each run.", panel="Solving")] = None,
    relax: o.Relax = False,
    output: Annotated[
        list[str] | None,
        o.option("Write the table as .csv, .md or .tex; repeatable.", "--output", "-o", metavar="FILE"),
    ] = None,
    wide: Annotated[
        bool, o.option("Print, and write to .md and .tex, a column for each contestant.", "--wide")
    ] = False,
    trace: Annotated[str | None, o.option("Draw the bound and the incumbent against time.", metavar="FILE")] = None,
    profile: Annotated[str | None, o.option("Draw the performance profile.", metavar="FILE")] = None,
    plot: Annotated[str | None, o.option("Draw the first sweep, or without one the profile.", metavar="FILE")] = None,
    archive: Annotated[str | None, o.option("Write all that a referee needs here.", metavar="FOLDER")] = None,
    baseline: Baseline = None,
    journal: Journal = None,
) -> Reply:
    """Run instances by formulations by solvers, and flag answers that contradict each other."""
    from ... import study
    from ...study.tables import check_suffix

    outputs = output or []
    data = data or []
    for path in outputs:
        check_suffix(path)
    if journal is None and outputs:
        journal = str(Path(outputs[0]).with_suffix(".jsonl"))
    elif journal is None and archive is not None:
        make_folder(Path(os.path.abspath(archive)).parent)
        journal = f"{os.path.abspath(archive)}.jsonl"
    whole = Target(model, None, parameters, reading)
    check_outputs([*outputs, journal], [*whole.files, *data], [profile, plot, trace])
    has_functions = FUNCTION_MARK in model
    is_own = has_functions or whole.is_file or (os.path.isdir(model) and all(map(os.path.isdir, data)))
    axes = sweep_of(sweep, keeps_case=has_functions)
    cautions: list[str] = []
    instances = own_instances(whole, data) if is_own else problems_of(whole, data, axes, cautions)
    if not is_own and "," in model and not (method or formulation or solver):
        method = ["default"]
    with terminal.progress_bar("comparing") as progress:
        runs = study.compare(
            instances,
            contestants_of([model] * has_functions + (formulation or [])),
            solver or (),
            methods=contestants_of(method),
            sweep=axes,
            solver_seeds=solver_seeds,
            permutations=permutations,
            time_limit=time_limit,
            node_limit=node_limit,
            relax=relax,
            journal=journal,
            archive=archive,
            baseline=baseline if archive else None,
            progress=progress,
            **vars(running),
            **tuning.arguments(),
        )
    writes: list[Callable[[], object]] = [functools.partial(study.write_table, runs, path, wide) for path in outputs]
    drawings: list[tuple[Callable[..., object], str | None]] = [
        (study.plot_traces, trace),
        (study.plot_profile, profile),
        (study.plot_sweep if axes else study.plot_profile, plot),
    ]
    writes += [functools.partial(draw, runs, path=path) for draw, path in drawings if path]
    return saving(_comparison(runs, wide, baseline, cautions), *writes)
