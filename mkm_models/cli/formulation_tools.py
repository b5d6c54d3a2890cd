"""The commands `audit`, `strength` and `hull`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from . import options as o
from . import terminal
from .command import Reply, saving
from .model_options import ModelOptions
from .solving import check_outputs
from .target import Target

if TYPE_CHECKING:
    import pandas as pd

    from ..core.formulation import Model
    from ..tools.report import Report

DEFAULT_SECONDS = 60.0
Seconds = Annotated[float, o.option("Seconds for the work. Default: 60.", metavar="SECONDS")]
Variables = Annotated[
    list[str] | None, o.option("A variable to work in, such as x or x[1]; repeatable.", metavar="NAME")
]
_TARGETS = "MODEL DATA, or two or more model files."


def _show(facts: dict[str, object], tables: "dict[str, pd.DataFrame]") -> None:
    terminal.facts(facts)
    for caption, table in tables.items():
        print(f"\n{caption}")
        terminal.frame(table)


def _reply(report: "Report") -> Reply:
    return Reply(report.summary(), lambda: _show(report.facts(), report.shown_tables()))


def audit(
    target: Target,
    formulation: o.Formulation = None,
    time_limit: Seconds = DEFAULT_SECONDS,
    output: Annotated[str | None, o.option("Save a line for each M, as CSV.", "--output", "-o", metavar="FILE")] = None,
) -> Reply:
    """Say whether the big Ms cut off the optimum, how small they may be, and which rows are redundant."""
    from ..api import formulation_tools
    from ..files import write
    from ..text import csv_text

    check_outputs([output], target.files)
    with terminal.activity() as say:
        report = formulation_tools.audit(target.built(formulation), time_limit=time_limit, progress=say)
    if output is None:
        return _reply(report)
    table = csv_text(list(report.big_m.columns), report.big_m.to_numpy(object).tolist())
    return saving(_reply(report), lambda: write(output, table))


def _models(targets: list[Target], formulations: list[str] | None) -> "dict[str, Model]":
    from ..api.formulation_tools import named_models

    if not targets[0].is_file:
        return named_models(targets[0].problem(), formulations or None)
    if formulations:
        raise InputError("--formulation needs MODEL DATA; a model file is taken as it stands")
    return {target.model: target.built() for target in targets}


def strength(
    words: Annotated[list[str], typer.Argument(help=_TARGETS, metavar="MODEL DATA | FILE FILE...")],
    parameters: ModelOptions,
    reading: o.DataOptions,
    formulation: o.Formulations = None,
    on: Variables = None,
    objective: Annotated[
        bool | None, o.option("Say whether to compare the objective's epigraph.", "--objective/--no-objective")
    ] = None,
    time_limit: Seconds = DEFAULT_SECONDS,
    plot: Annotated[str | None, o.option("Draw the relaxations on --x and --y.", metavar="FILE")] = None,
    x: Annotated[str | None, o.option("A variable, a linear expression or `objective`.", "--x", metavar="AXIS")] = None,
    y: Annotated[str | None, o.option("The same, for the vertical axis.", "--y", metavar="AXIS")] = None,
    points: Annotated[bool, o.option("Say whether to draw the integer points.", "--points/--no-points")] = True,
) -> Reply:
    """Say whose relaxation lies inside the other's, with a witness; or order several."""
    from ..api import formulation_tools
    from ..plots.polytopes import plot_relaxations
    from ..readers import is_model_file

    if len({plot is None, x is None, y is None}) > 1:
        raise InputError("--plot, --x and --y go together")
    if is_model_file(words[0]) and all(map(is_model_file, words)):
        targets = [Target(word, None, parameters, reading) for word in words]
    elif len(words) == 2 and not is_model_file(words[0]):
        targets = [Target(words[0], words[1], parameters, reading)]
    else:
        raise InputError(f"give {_TARGETS.rstrip('.')}")
    check_outputs([], [path for target in targets for path in target.files], [plot])
    with terminal.activity() as say:
        models = _models(targets, formulation)
        report = formulation_tools.strength(
            models, on=on or None, objective=objective, time_limit=time_limit, progress=say
        )

        def draw() -> None:
            if plot is not None:
                plot_relaxations(models, x=x, y=y, path=plot, points=points, time_limit=time_limit, progress=say)

        return saving(_reply(report), draw)


def hull(
    target: Target,
    formulation: o.Formulation = None,
    on: Variables = None,
    classify: Annotated[
        list[str] | None, o.option('Judge an inequality such as "x[1] + x[2] <= 1"; repeatable.', metavar="TEXT")
    ] = None,
    rows: Annotated[bool, o.option("Judge the model's own rows.", "--rows")] = False,
    time_limit: Seconds = DEFAULT_SECONDS,
) -> Reply:
    """List the facets of a small model's integer hull; or say whether an inequality is valid, and a facet."""
    import pandas as pd

    from ..api import formulation_tools

    with terminal.activity() as say:
        found = formulation_tools.hull(target.built(formulation), on or None, time_limit=time_limit, progress=say)
        if not classify and not rows:
            return _reply(found)
        record: dict[str, object] = {"variables": found.variables}
        tables = {}
        if classify:
            judged = [{"inequality": text} | found.classify(text).summary() for text in classify]
            record["classified"] = judged
            tables["Inequalities"] = pd.DataFrame(judged)[["inequality", "class", "reason"]]
        if rows:
            table = found.classify_rows()
            record["rows"] = table.to_dict("records")
            counts = table.groupby(["group", "class"], sort=False).size()
            tables["The model's rows, each side on its own"] = counts.reset_index(name="count")
    return Reply(record, lambda: _show({"variables": len(found.variables)}, tables))
