"""`inspect`, `compare`, `tune` and `reproduce`."""

import contextlib
import functools
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError, UnboundedError
from ..files import make_folder
from ..spelling import option
from ..text import printable
from . import options as o
from . import terminal
from .command import Reply, saving
from .model_options import ModelOptions
from .plugins import run_plugin
from .reporting import Baseline, Journal, show_report, show_table
from .solving import Plot, check_outputs, deliver
from .target import Target

if TYPE_CHECKING:
    import pandas as pd

    from ..core.problem import Problem

Axes = dict[str, list[object]]
SHOWN_POINTS = 5  # of a tuning grid
FUNCTION_MARK = ".py:"
_COMPARED = "A model, or several, as in svm,s3vm; your functions, as in FILE.py:f,g; a model file; or a folder of them."
_INSTANCES = "Files, or names from `mkm instances`; what your functions take; or further model files or folders."
_SWEPT = "Vary a model option, a technique, seed, labelled, unlabelled, or a solver's option, as scip:NAME."


def inspect(
    target: Target,
    formulation: o.Formulation = None,
    latex: Annotated[bool, o.option("Print the formulation's mathematics instead.", "--latex")] = False,
    plot: Annotated[str | None, o.option("Draw the matrix's sparsity pattern.", metavar="FILE")] = None,
    time_limit: Annotated[
        float, o.option("Seconds for the relaxation; 0 skips it. Default: 60.", metavar="SECONDS")
    ] = 60,
) -> Reply:
    """Show a model's class, size, scaling, big-M values and relaxation."""
    from .. import plots, study
    from ..study.inspecting import group_of

    if latex and target.is_file:
        raise InputError("--latex shows the mathematics of a formulation, so it needs MODEL DATA and not a model file")
    check_outputs([], target.files, [plot])
    with terminal.activity():
        subject = target.built(formulation) if target.is_file else target.problem()
        found = study.inspect(subject, formulation, time_limit=0 if latex else time_limit)
    data = None if target.is_file else subject.data
    form = found.form
    assert form is not None

    def show() -> None:
        print(found.latex) if latex else terminal.facts({"model": found.title, "data": data, **found.lines()})

    def draw() -> None:
        plots.sparsity(form.matrix, [*map(group_of, form.rows)], [*map(group_of, form.variables)], found.title, plot)

    return saving(Reply(found.summary(), show, warnings=found.warnings), lambda: draw() if plot else None)


def _swept_problem(target: Target, axes: Axes, **sample: int) -> "Problem":
    """The problem on one `sample` of the data, at the first point of the sweep that is allowed."""
    from ..api import parameters_of
    from ..study.tuning import grid_of

    target = replace(target, reading=replace(target.reading, **sample))  # type: ignore[arg-type]
    *others, last = grid_of({name: values for name, values in axes.items() if name in parameters_of(target.model)}, {})
    for point in others:
        with contextlib.suppress(UnboundedError):
            return target.problem(**point)
    return target.problem(**last)


def _problems(whole: Target, data: list[str], axes: Axes, cautions: list[str]) -> dict[str, object]:
    """For each model and file, a function of the data's sample. Each of several models gets the options that it has."""
    from ..api import parameters_of
    from ..study.contest.arguments import short_names

    models = list(dict.fromkeys(name.strip() for name in whole.model.split(",")))
    replace(whole, model=models[0], data=data[0] if data else None).source()
    several = len(models) > 1
    of_any = {name for model in models for name in parameters_of(model)}

    def problem_of(model: str, source: str, **sample: int) -> "Problem":
        parameters = whole.parameters.without(of_any - set(parameters_of(model)))
        problem = _swept_problem(Target(model, source, parameters, whole.reading), axes, **sample)
        cautions.extend(text for text in problem.warnings if not (several and "is supervised" in text))
        return problem

    return {
        f"{name}, {model}" if several else name: functools.partial(problem_of, model, source)
        for name, source in zip(short_names(data), data)
        for model in models
    }


def _contestants(words: list[str] | None) -> dict[str, Callable[..., object] | None]:
    """A word is a name, or `FILE.py:FUNCTION`. After a comma comes another function, of that file or another."""
    found: dict[str, Callable[..., object] | None] = {}
    namespace_of = functools.cache(run_plugin)
    for word in words or ():
        if FUNCTION_MARK not in word:
            found[word] = None
            continue
        file = ""
        for part in word.split(","):
            before, _, name = part.strip().rpartition(":")
            file = before or file
            function = namespace_of(file).get(name)
            if not callable(function):
                raise InputError(f"{file} has no function {name!r}")
            found[f"{Path(file).stem}.{name}" if name in found else name] = function
    return found


def _own_instances(whole: Target, data: list[str]) -> object:
    """The model files and folders, or what the user's functions are given: a file as its Path, a number as one."""
    from ..study.contest.arguments import short_names

    given = [*whole.parameters.given(), *whole.reading.given()]
    if given:
        raise InputError(f"{option(min(given))} needs MODEL DATA; your own models are taken as they stand")
    if FUNCTION_MARK not in whole.model:
        return [whole.model, *data]
    if not data:
        raise InputError(f"{whole.model} needs instances: files, numbers or words, which each function is given")
    if all(map(os.path.exists, data)):
        return dict(zip(short_names(data), map(Path, data)))
    return {word: Path(word) if os.path.exists(word) else o.value_of(word) for word in data}


def _axes(texts: list[str] | None, keeps_case: bool) -> Axes:
    """The name of a solver's option keeps its case, and so does a keyword of the user's functions."""
    axes: Axes = {}
    for name, values in o.assignments(texts, "--sweep").items():
        ((keyword, parsed),) = o.axes_of([f"{name}={values}"], "--sweep").items()
        axes[name if keeps_case or ":" in name else keyword] = list(parsed)
    return axes


def _comparison(runs: "pd.DataFrame", wide: bool, baseline: str | None, cautions: list[str]) -> Reply:
    from .. import study
    from ..study.reporting.summary import mean_accuracies
    from ..study.results import for_print
    from ..study.runs.names import contestant_names, repeat_names
    from ..study.tables import records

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
    from .. import study
    from ..study.tables import check_suffix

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
    axes = _axes(sweep, keeps_case=has_functions)
    cautions: list[str] = []
    instances = _own_instances(whole, data) if is_own else _problems(whole, data, axes, cautions)
    if not is_own and "," in model and not (method or formulation or solver):
        method = ["default"]
    with terminal.progress_bar("comparing") as progress:
        runs = study.compare(
            instances,
            _contestants([model] * has_functions + (formulation or [])),
            solver or (),
            methods=_contestants(method),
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
    writes = [functools.partial(study.write_table, runs, path, wide) for path in outputs]
    main_plot = study.plot_sweep if axes else study.plot_profile
    for draw, path in ((study.plot_traces, trace), (study.plot_profile, profile), (main_plot, plot)):  # type: ignore[assignment]
        if path:
            writes.append(functools.partial(draw, runs, path=path))
    return saving(_comparison(runs, wide, baseline, cautions), *writes)


def tune(
    model: o.Model,
    data: o.Data,
    parameters: ModelOptions,
    reading: o.DataOptions,
    running: o.RunnerOptions,
    grid: Annotated[list[str] | None, o.option("Values to try for an option; repeatable.", metavar="NAME=V,V")] = None,
    folds: Annotated[int, o.option("Number of folds. Default: 10.")] = 10,
    exact: Annotated[bool, o.option("Solve exactly inside the folds, not by the heuristic.", "--exact")] = False,
    formulation: o.Formulation = None,
    solver: o.Solver = None,
    time_limit: o.TimeLimit = None,
    output: o.Output = None,
    plot: Plot = None,
    journal: Journal = None,
    total_time: Annotated[float | None, o.option("Seconds for everything.", panel="Solving", metavar="SECONDS")] = None,
) -> Reply:
    """Choose the options that you do not give, by stratified cross-validation over the papers' grids."""
    from .. import study
    from ..study import tables

    check_outputs([output, journal], [data, reading.test], [plot])
    rows = reading.load(data)
    axes = o.axes_of(grid, "--grid")
    both = axes.keys() & parameters.given().keys()
    if both:
        raise InputError(f"{min(both)} is both given and in --grid")
    with terminal.progress_bar("tuning") as progress:
        found = study.tune(
            model,
            rows,
            grid=axes,
            fixed=parameters.given(),
            folds=folds,
            seed=reading.seed or 0,
            journal=journal,
            progress=progress,
            total_time=total_time,
            exact=exact,
            solver=solver,
            formulation=formulation,
            time_limit=time_limit,
            **vars(running),
        )
    solution = found.solution
    solution.data["options"] = reading.given()

    def show() -> None:
        print(
            f"The best of {len(found.table)} grid points on {found.folds} folds; {found.skipped} unbounded ones skipped"
        )
        axes = [name for name in found.table.columns if name in found.best]
        chosen = (found.table[axes] == [found.best[name] for name in axes]).all(axis=1)
        table = found.table.assign(chosen=chosen.map({True: "*", False: ""}))
        terminal.frame(table.sort_values(["chosen", "accuracy"], ascending=False, kind="stable").head(SHOWN_POINTS))
        print()
        terminal.solution(solution)

    record = {"best": found.best, "cv_accuracy": found.accuracy, "folds": found.folds, "skipped": found.skipped}
    record |= {"grid": tables.records(found.table), **solution.summary()}
    return deliver(Reply(record, show, solution.objective is not None, solution.warnings), solution, output, plot)


def reproduce(
    name: Annotated[
        str, typer.Argument(help="mkm-fig1, mkm-table2, mkm-fig2, mmc-table1 or mmc-table2.", metavar="NAME")
    ],
    running: o.RunnerOptions,
    quick: Annotated[bool, o.option("Small grids and two seeds, as a trial.", "--quick")] = False,
    seeds: Annotated[int | None, o.option("How many seeds to run.")] = None,
    output: Annotated[
        str, o.option("The folder to write to. Default: results.", "--output", "-o", metavar="FOLDER")
    ] = "results",
) -> Reply:
    """Run one of the papers' experiments, and write our values beside theirs."""
    from ..study import reproduce as experiments
    from ..study import tables
    from ..study.runner import Runner

    with terminal.progress_bar("runs") as progress:
        found = experiments.reproduce(
            name, output, quick=quick, seeds=seeds, runner=Runner(**vars(running), progress=progress)
        )
    notes = list(found.notes)
    if quick:
        notes.append("A quick run only shows that the experiment works; its figures are rough.")

    def show() -> None:
        terminal.frame(found.table)
        print("", *notes, printable(f"Wrote {', '.join(map(str, found.files))} in {found.seconds:.0f} s."), sep="\n")

    record = {"name": name, "table": tables.records(found.table), "runs": tables.records(found.runs), "notes": notes}
    return Reply(record | {"files": found.files, "seconds": found.seconds}, show)
