"""`inspect`, `compare`, `tune` and `reproduce`."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError, UnboundedError
from ..text import printable
from . import options as o
from . import terminal
from .command import Reply, saving
from .model_options import ModelOptions
from .solving import Plot, check_outputs, deliver
from .target import Target

SHOWN_POINTS = 5  # of a tuning grid
Journal = Annotated[
    str | None, o.option("Save results here as they finish, and resume from it.", panel="Running", metavar="FILE")
]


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


def _swept_problem(
    model: str, source: str, parameters: ModelOptions, reading: o.DataOptions, axes: dict, **sample: int
) -> Any:
    """The problem on one `sample` of the data, at the first point of the sweep that is allowed."""
    from ..api import parameters_of
    from ..study.tuning import grid_of

    reading = replace(reading, **sample)  # type: ignore[arg-type]
    *others, last = grid_of({name: values for name, values in axes.items() if name in parameters_of(model)}, {})
    for point in others:
        try:
            return Target(model, source, parameters, reading).problem(**point)
        except UnboundedError:
            continue
    return Target(model, source, parameters, reading).problem(**last)


def _taken_by(model: str, models: list[str], parameters: ModelOptions) -> ModelOptions:
    """Each of several models gets the options that it has. One that none has is left to be refused."""
    from ..api import parameters_of

    foreign = {name for other in models for name in parameters_of(other)} - set(parameters_of(model))
    return parameters.without(foreign)


def compare(
    model: Annotated[str, typer.Argument(help="A model, or several, as in svm,s3vm.", metavar="MODEL")],
    data: Annotated[list[str], typer.Argument(help="Files, or names from `mkm instances`.", metavar="DATA...")],
    parameters: ModelOptions,
    reading: o.DataOptions,
    tuning: o.SolverOptions,
    running: o.RunnerOptions,
    formulation: o.Formulations = None,
    method: o.Methods = None,
    solver: o.Solvers = None,
    sweep: Annotated[
        list[str] | None,
        o.option("Vary a model option, a technique, seed, labelled or unlabelled.", metavar="NAME=V,V"),
    ] = None,
    solver_seeds: Annotated[int, o.option("Repeat each run with this many solver seeds.", panel="Solving")] = 1,
    time_limit: Annotated[
        float, o.option("Seconds for each run. Default: 60.", panel="Solving", metavar="SECONDS")
    ] = 60,
    output: Annotated[
        list[str] | None,
        o.option("Write the table as .csv, .md or .tex; repeatable.", "--output", "-o", metavar="FILE"),
    ] = None,
    wide: Annotated[bool, o.option("Print, and write to .md and .tex, a column for each method.", "--wide")] = False,
    trace: Annotated[str | None, o.option("Draw the bound and the incumbent against time.", metavar="FILE")] = None,
    profile: Annotated[str | None, o.option("Draw the performance profile.", metavar="FILE")] = None,
    plot: Annotated[str | None, o.option("Draw the first sweep, or without one the profile.", metavar="FILE")] = None,
    journal: Journal = None,
) -> Reply:
    """Run instances by formulations by solvers, and flag answers that contradict each other."""
    from .. import study
    from ..study import tables
    from ..study.summary import mean_accuracies
    from ..study.wide import LEGEND, wide_table

    outputs, axes = output or [], o.axes_of(sweep, "--sweep")
    for path in outputs:
        tables.check_suffix(path)
    journal = journal or (str(Path(outputs[0]).with_suffix(".jsonl")) if outputs else None)
    check_outputs([*outputs, journal], [*data, reading.test], [profile, plot, trace])
    names = [Path(source).name for source in data]
    names = names if len(set(names)) == len(names) else data
    cautions: list[str] = []

    models = list(dict.fromkeys(name.strip() for name in model.split(",")))
    several = len(models) > 1

    def problem_of(kind: str, source: str, **sample: int) -> Any:
        problem = _swept_problem(kind, source, _taken_by(kind, models, parameters), reading, axes, **sample)
        cautions.extend(text for text in problem.warnings if not (several and "is supervised" in text))
        return problem

    problems = {
        f"{name}, {kind}" if several else name: functools.partial(problem_of, kind, source)
        for name, source in zip(names, data)
        for kind in models
    }
    method = method or (["default"] if several and not formulation and not solver else None)
    with terminal.progress_bar("comparing") as progress:
        frame = study.compare(
            problems,
            formulation or (),
            solver or (),
            methods=method or (),
            sweep=axes,
            solver_seeds=solver_seeds,
            time_limit=time_limit,
            journal=journal,
            progress=progress,
            **vars(running),
            **tuning.arguments(),
        )
    means, rows = study.shifted_geometric_means(frame), tables.records(frame)
    accuracies = mean_accuracies(frame)
    heads = ["instance", *frame.attrs["sweep"], "formulation", "solver"]
    titled = [(" ".join(str(row[name]) for name in heads).strip(), row) for row in rows]
    warnings = [f"{title}: {row['flag']}" for title, row in titled if row["flag"]]
    warnings += [f"{title}: {row['status']}: {row['note']}" for title, row in titled if row["seconds"] is None]
    warnings += list(dict.fromkeys(cautions))

    def show() -> None:
        if wide:
            terminal.frame(wide_table(frame).frame())
            print(f"\n{LEGEND}")
            return
        terminal.frame(tables.for_print(frame))
        print("\nShifted geometric means (shift 1 s; a run without a proof counts as the time limit)")
        terminal.frame(means)
        if len(accuracies):
            print("\nMean accuracy")
            terminal.frame(accuracies)

    record = {
        "rows": rows,
        "summary": tables.records(means),
        "accuracy": tables.records(accuracies),
        "flagged": int((frame["flag"] != "").sum()),
        "warnings": warnings,
    }
    writes = [functools.partial(study.write_table, frame, path, wide) for path in outputs]
    figures = [(study.plot_traces, trace), (study.plot_profile, profile)]
    drawings: list[Any] = [*figures, (study.plot_sweep if axes else study.plot_profile, plot)]
    writes += [functools.partial(draw, frame, path=path) for draw, path in drawings if path]
    reply = Reply(record, show, bool(frame["objective"].notna().any()), warnings)
    return saving(reply, *writes)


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
    rows, axes = reading.load(data), o.axes_of(grid, "--grid")
    if both := axes.keys() & parameters.given().keys():
        raise InputError(f"{min(both)} is both given and in --grid")
    choices: dict[str, Any] = {"solver": solver, "formulation": formulation, "time_limit": time_limit, "exact": exact}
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
            **vars(running),
            **choices,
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
