"""`report` and `replicate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import InputError
from ..text import printable
from . import options as o
from . import terminal
from .command import Reply, saving
from .solving import check_outputs

if TYPE_CHECKING:
    from ..study import Report
    from ..study.reporting.printed import Table

SHOWN_RUNS = 20  # of those that differ
Baseline = Annotated[
    str | None,
    o.option("The contestant that a report measures the others against. Default: the first.", metavar="NAME"),
]
Journal = Annotated[
    str | None, o.option("Save results here as they finish, and resume from it.", panel="Running", metavar="FILE")
]


def show_table(table: "Table") -> None:
    terminal.table(table.header, [[str(cell) for cell in row] for row in table.rows])
    print(f"\n{printable(table.caption)}\n")


def show_report(found: "Report") -> None:
    for name in ("summary", "tests"):
        if name in found.tables:
            show_table(found.tables[name])
    print(*map(printable, found.findings), sep="\n")


def report(
    runs: Annotated[
        list[str], typer.Argument(help="CSV files from `mkm compare`; several are merged.", metavar="RUNS...")
    ],
    output: Annotated[
        str | None, o.option("The folder for the tables, figures and merged runs.", "--output", "-o", metavar="FOLDER")
    ] = None,
    baseline: Baseline = None,
    shift: Annotated[float, o.option("Of the geometric means of time. Default: 1.", metavar="SECONDS")] = 1.0,
    level: Annotated[float, o.option("Of the tests together. Default: 0.05.")] = 0.05,
) -> Reply:
    """Make the tables, tests and figures of a study, as Markdown, LaTeX and PDF."""
    from .. import study
    from ..study.tables import records

    with terminal.activity():
        found = study.report(runs, output, baseline=baseline, shift=shift, level=level)

    def show() -> None:
        print(printable(" ".join(found.conditions)), end="\n\n")
        show_report(found)
        if output is not None:
            print(printable(f"Wrote report.md and report.tex, with their tables and figures, in {output}."))

    record = {name: records(getattr(found, name)) for name in ("summary", "tests", "brackets", "spread")}
    words = {"baseline": found.baseline, "findings": found.findings, "warnings": found.cautions, "files": found.files}
    return Reply(record | words, show, warnings=found.cautions)


def replicate(
    folder: Annotated[str, typer.Argument(help="An archive, from `mkm compare --archive`.", metavar="FOLDER")],
    running: o.RunnerOptions,
    run_code: Annotated[
        bool, o.option("Run the archive's own code. Without this it is only shown.", "--run-code")
    ] = False,
    output: Annotated[str | None, o.option("Write the new runs as .csv.", "--output", "-o", metavar="FILE")] = None,
    journal: Journal = None,
) -> Reply:
    """Run an archived study again, and say which objectives, statuses and rankings agree."""
    from pathlib import Path

    from .. import study
    from ..study.tables import check_suffix, records

    if output is not None:
        check_suffix(output)
        journal = journal or str(Path(output).with_suffix(".jsonl"))
    for path in filter(None, [output, journal]):
        if Path(path).resolve().is_relative_to(Path(folder).resolve()) and Path(path).parent.name in (
            "results",
            "data",
        ):
            raise InputError(f"cannot write {path}: the archive's data and results are kept as they are")
    check_outputs([output, journal], [])
    with terminal.progress_bar("replicating") as progress:
        found = study.replicate(folder, run_code=run_code, journal=journal, progress=progress, **vars(running))

    findings = found.findings()

    def show() -> None:
        if found.runs is None:
            print(found.shown_code(), end="\n\n")
        for table in (found.differing.head(SHOWN_RUNS), found.ranking):
            if len(table):
                terminal.frame(table)
                print()
        print(*map(printable, findings), sep="\n")

    record = {
        "ok": found.ok,
        "ran": found.runs is not None,
        "code": found.code,
        "changed": found.changed,
        "versions": found.versions,
        "agreement": records(found.agreement),
        "ranking": records(found.ranking),
        "findings": findings,
    }
    reply = Reply(record, show, found.ok)
    if output is None or found.runs is None:
        return reply
    return saving(reply, lambda: study.write_table(found.runs, output))
