"""`solve`, `export` and `predict`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import InputError
from ..files import check_writable, write
from ..text import csv_text, printable
from . import options as o
from . import terminal
from .command import Reply, saving

Plot = Annotated[str | None, o.option("Draw the solution: .png, .pdf or .svg.", metavar="FILE")]


def check_outputs(
    outputs: list[str | None], inputs: list[str | None], pictures: list[str | None] | None = None
) -> None:
    """Before the long part: each path can be written, and is none of the files being read."""
    from ..plots import check_picture

    for path in filter(None, pictures or ()):
        check_picture(path)
    paths = [path for path in outputs + (pictures or []) if path]
    for at, path in enumerate(paths):
        check_writable(path)
        is_stream = os.path.exists(path) and not os.path.isfile(path)
        if not is_stream and os.path.realpath(path) in map(os.path.realpath, paths[:at]):
            raise InputError(f"cannot write {path} twice; give each output its own file")
        if any(os.path.isfile(path) and os.path.exists(s) and os.path.samefile(path, s) for s in filter(None, inputs)):
            raise InputError(f"cannot write {path}: it is one of this command's inputs")


def deliver(reply: Reply, solution: Any, output: str | None, plot: str | None = None) -> Reply:
    """Save and draw the solution. Without one, an earlier file at that path is worth more than ours."""
    from .. import plots

    if solution is None or solution.classifier is None:
        reply.warnings = [
            *reply.warnings,
            *(f"there is no solution, so {p} was not written" for p in (output, plot) if p),
        ]
        return reply
    return saving(reply, lambda: output and solution.save(output), lambda: plot and plots.plot(solution, plot))


def solve(
    model: o.Model,
    data: o.Data,
    parameters: o.ModelOptions,
    reading: o.DataOptions,
    tuning: o.SolverOptions,
    formulation: o.Formulation = None,
    method: o.Method = None,
    solver: o.Solver = None,
    relax: o.Relax = False,
    heuristic: Annotated[bool, o.option("A good solution at once, with no proof.", "--heuristic")] = False,
    time_limit: o.TimeLimit = None,
    log: Annotated[bool, o.option("Show the solver's log on standard error.", "--log", panel="Solving")] = False,
    output: o.Output = None,
    plot: Plot = None,
    certificate: Annotated[str | None, o.option("Write the method's proof, for `check`.", metavar="FILE")] = None,
    checkpoint: Annotated[str | None, o.option("Save the search here, and go on from it.", metavar="FILE")] = None,
    scheduler: Annotated[str | None, o.option("Search on this Dask scheduler.", metavar="ADDRESS")] = None,
    best: Annotated[
        int | None, o.option("Prove the N best labellings, and show the rows in doubt.", metavar="N")
    ] = None,
) -> Reply:
    """Solve a problem, and check the answer. Ctrl-C returns the best solution so far."""
    from .. import api

    check_outputs([output, certificate, checkpoint], [data, reading.test, parameters.links], [plot])
    problem = o.problem_from(model, data, parameters, reading)
    with terminal.activity(quiet=log) as say:
        found = api.solve(
            problem,
            formulation,
            method=method,
            solver=solver,
            relax=relax,
            heuristic=heuristic,
            time_limit=time_limit,
            log=log,
            seed=reading.seed or 0,
            certificate=certificate,
            progress=say,
            best=best,
            checkpoint=checkpoint,
            scheduler=scheduler,
            **tuning.arguments(),
        )
    found.data["options"] = reading.given()
    solved = found.objective is not None or (relax and found.model_objective is not None)
    return deliver(
        Reply(found.summary(), lambda: terminal.solution(found), solved, found.warnings), found, output, plot
    )


def export(
    model: o.Model,
    data: o.Data,
    parameters: o.ModelOptions,
    reading: o.DataOptions,
    output: Annotated[str, o.option("The file: .lp, .nl, .mps or .dat-s.", "--output", "-o", metavar="FILE")],
    formulation: o.Formulation = None,
    relax: o.Relax = False,
    on: Annotated[list[str] | None, o.option("Force a technique of `strong` on.", metavar="TECHNIQUE")] = None,
    off: Annotated[list[str] | None, o.option("Switch a technique of `strong` off.", metavar="TECHNIQUE")] = None,
) -> Reply:
    """Write a model file, with a manifest from which `check` rebuilds the same model."""
    from ..api import build, family_of
    from ..api.building import warnings_of
    from ..api.exporting import write_model
    from ..standard import extract
    from ..writers import format_of

    suffix = format_of(Path(output))
    check_outputs([output], [data, reading.test, parameters.links])
    problem = o.problem_from(model, data, parameters, reading)
    with terminal.activity():
        formulation = family_of(problem).formulation(formulation, purpose=suffix).name
        built = build(problem, formulation, techniques=o.switches(on, off))
        form = extract(built).relaxed() if relax else extract(built)
        files = write_model(form, output, relax, reading.given())
    warnings = warnings_of(built)
    record: dict[str, Any] = {"model": model, "formulation": formulation, "class": form.kind}
    record |= {"variables": form.size, "constraints": len(form.rows)}
    lines = {
        "data": problem.data,
        "read as": "; ".join(problem.data.notes),
        **record,
        "files": ", ".join(map(str, files)),
    }
    return Reply(record | {"files": files, "warnings": warnings}, lambda: terminal.facts(lines), warnings=warnings)


def predict(
    solution: Annotated[str, typer.Argument(help="A file that `-o` saved.", metavar="SOLUTION")],
    data: o.Data,
    header: o.Header = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    output: Annotated[str | None, o.option("Save the labels as CSV.", "--output", "-o", metavar="FILE")] = None,
) -> Reply:
    """Label every row of DATA with a saved solution. Columns are matched by name where there are names."""
    from ..core.problem import sign
    from ..core.solution import Solution, accuracy

    check_outputs([output], [solution, data])
    saved = Solution.load(solution)
    rows = saved.encode(data, header=header, decimal=decimal, encoding=encoding, sheet=sheet)
    assert saved.classifier is not None
    scores = saved.classifier(rows.x)
    labels, right = saved.names(sign(scores)).tolist(), accuracy(sign(scores), rows.truth)

    def show() -> None:
        if not output:
            print("\n".join(map(printable, labels)))
        if right is not None:
            terminal.complain("accuracy", f"{100 * right:.1f}% of the {int((rows.truth != 0).sum())} labelled rows")

    record = {"rows": rows.rows, "labels": labels, "scores": scores, "accuracy": right, "warnings": rows.alerts}
    text = csv_text(["row", "label", "score"], zip(rows.rows.tolist(), labels, scores.tolist()))
    return saving(Reply(record, show, warnings=rows.alerts), lambda: write(output, text) if output else None)
