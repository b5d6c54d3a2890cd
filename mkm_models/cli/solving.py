"""`solve`, `export` and `predict`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from ..files import check_writable, write
from ..text import csv_text, printable
from . import options as o
from . import terminal
from .command import Reply, saving
from .target import Target

if TYPE_CHECKING:
    from ..core.solution import Solution

Plot = Annotated[str | None, o.option("Draw the solution: .png, .pdf or .svg.", metavar="FILE")]
Paths = Sequence[str | None]


def check_outputs(outputs: Paths, inputs: Paths, pictures: Paths = ()) -> None:
    """Before the long part: each path can be written, and is none of the files being read."""
    from ..plots import check_picture

    for path in filter(None, pictures):
        check_picture(path)
    sources = [source for source in inputs if source and os.path.exists(source)]
    taken = set()
    for path in filter(None, [*outputs, *pictures]):
        check_writable(path)
        is_stream = os.path.exists(path) and not os.path.isfile(path)
        if is_stream:
            continue
        if os.path.realpath(path) in taken:
            raise InputError(f"cannot write {path} twice; give each output its own file")
        taken.add(os.path.realpath(path))
        if os.path.exists(path) and any(os.path.samefile(path, source) for source in sources):
            raise InputError(f"cannot write {path}: it is one of this command's inputs")


def _not_written(reply: Reply, paths: Paths) -> Reply:
    """Without a solution, an earlier file at that path is worth more than ours."""
    reply.warnings = [*reply.warnings, *(f"there is no solution, so {path} was not written" for path in paths if path)]
    return reply


def deliver(reply: Reply, solution: "Solution | None", output: str | None, plot: str | None = None) -> Reply:
    """Save and draw the solution of a problem."""
    from .. import plots

    if solution is None or solution.classifier is None:
        return _not_written(reply, [output, plot])
    return saving(
        reply, lambda: solution.save(output) if output else None, lambda: plots.plot(solution, plot) if plot else None
    )


def deliver_values(reply: Reply, solution: "Solution | None", output: str | None) -> Reply:
    """Save the solution of a model file: as JSON, or in a solver's format if the name ends in .sol."""
    from ..writers.answers import solution_text

    if solution is None or solution.objective is None:
        return _not_written(reply, [output])
    if output and output.lower().endswith(".sol"):
        text = solution_text(solution.objective, solution.record["values"])
        return saving(reply, lambda: write(output, text))
    return saving(reply, lambda: solution.save(output) if output else None)


def solve(
    target: Target,
    tuning: o.SolverOptions,
    formulation: o.Formulation = None,
    method: o.Method = None,
    solver: o.Solver = None,
    relax: o.Relax = False,
    heuristic: Annotated[bool, o.option("A good solution at once, with no proof.", "--heuristic")] = False,
    time_limit: o.TimeLimit = None,
    node_limit: o.NodeLimit = None,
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
    """Solve a problem or a model file, and check the answer.

    Ctrl-C returns the best solution so far.
    """
    from .. import api
    from ..writers.answers import values_of

    if plot and target.is_file:
        raise InputError("--plot draws a classifier on its data, so it needs MODEL DATA and not a model file")
    check_outputs([output, certificate, checkpoint], target.files, [plot])
    with terminal.activity(quiet=log) as say:
        subject = target.load()
        found = api.solve(
            subject,
            formulation,
            method=method,
            solver=solver,
            relax=relax,
            heuristic=heuristic,
            time_limit=time_limit,
            node_limit=node_limit,
            log=log,
            seed=target.reading.seed or 0,
            certificate=certificate,
            progress=say,
            best=best,
            checkpoint=checkpoint,
            scheduler=scheduler,
            **tuning.arguments(),
        )
    found.data["options"] = target.reading.given()
    if target.is_file and found.objective is not None:
        found.record["values"] = values_of(subject)
    solved = found.objective is not None or (relax and found.model_objective is not None)
    reply = Reply(found.summary(), lambda: terminal.solution(found), solved, found.warnings)
    return deliver_values(reply, found, output) if target.is_file else deliver(reply, found, output, plot)


def export(
    target: Target,
    output: Annotated[str, o.option("The file: .lp, .nl, .mps or .dat-s.", "--output", "-o", metavar="FILE")],
    formulation: o.Formulation = None,
    relax: o.Relax = False,
    on: Annotated[list[str] | None, o.option("Force a technique on, such as tighten.", metavar="TECHNIQUE")] = None,
    off: Annotated[list[str] | None, o.option("Switch a technique off.", metavar="TECHNIQUE")] = None,
) -> Reply:
    """Write a model file for other solvers, or convert one.

    Beside the model of a problem goes a manifest, from which `check` rebuilds it.
    """
    from ..api import build, family_of
    from ..api.exporting import write_model
    from ..api.formulation_tools import tighten
    from ..standard import extract
    from ..writers import format_of

    suffix = format_of(Path(output))
    check_outputs([output], target.files)
    techniques = o.switches(on, off)
    described: dict[str, object] = {}
    with terminal.activity() as say:
        if target.is_file:
            if techniques.keys() - {"tighten"}:
                raise InputError("the only technique for a model file is tighten; the others need MODEL DATA")
            model = target.built(formulation)
            if techniques.get("tighten"):
                model = tighten(model, progress=say)
        else:
            problem = target.problem()
            described = {"data": problem.data, "read as": "; ".join(problem.data.notes)}
            formulation = family_of(problem).formulation(formulation, purpose=suffix).name
            model = build(problem, formulation, techniques=techniques)
        form = extract(model).relaxed() if relax else extract(model)
        files, warnings = write_model(form, output, relax, target.reading.given())
    record = {
        "model": target.model,
        "formulation": formulation,
        "class": form.kind,
        "variables": form.size,
        "constraints": len(form.rows),
    }
    lines = described | record | {"files": ", ".join(map(str, files))}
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
    """Label every row of DATA with a saved solution.

    Columns are matched by name where there are names.
    """
    from ..core.problem import sign
    from ..core.solution import Solution, accuracy

    check_outputs([output], [solution, data])
    saved = Solution.load(solution)
    rows = saved.encode(data, header=header, decimal=decimal, encoding=encoding, sheet=sheet)
    assert saved.classifier is not None
    scores = saved.classifier(rows.x)
    labels = saved.names(sign(scores)).tolist()
    right = accuracy(sign(scores), rows.truth)

    def show() -> None:
        if not output:
            print("\n".join(map(printable, labels)))
        if right is not None:
            terminal.complain("accuracy", f"{100 * right:.1f}% of the {int((rows.truth != 0).sum())} labelled rows")

    record = {"rows": rows.rows, "labels": labels, "scores": scores, "accuracy": right, "warnings": rows.alerts}
    text = csv_text(["row", "label", "score"], zip(rows.rows.tolist(), labels, scores.tolist()))
    return saving(Reply(record, show, warnings=rows.alerts), lambda: write(output, text) if output else None)
