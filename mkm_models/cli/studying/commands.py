"""`inspect`, `tune` and `reproduce`."""

from typing import Annotated

import typer

from ...errors import InputError
from ...text import printable
from .. import options as o
from .. import terminal
from ..command import Reply, saving
from ..model_options import ModelOptions
from ..reporting import Journal
from ..solving import Plot, check_outputs, deliver
from ..target import Target

SHOWN_POINTS = 5  # of a tuning grid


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
    from ... import plots, study
    from ...study.inspecting import group_of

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
    from ... import study
    from ...study import tables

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
    from ...study import reproduce as experiments
    from ...study import tables
    from ...study.runner import Runner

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
