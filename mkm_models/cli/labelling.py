"""`label`."""

import statistics
from collections import Counter
from typing import Annotated

from ..files import write
from . import options as o
from . import terminal
from .command import Reply, saving
from .solving import check_outputs


def label(
    data: o.Data,
    output: Annotated[
        str, o.option("The copy to write: of the same kind, or .csv, .tsv or .xlsx.", "--output", "-o", metavar="FILE")
    ],
    label: Annotated[str | None, o.option("The label column: a name, or a position from 1.", metavar="COLUMN")] = None,
    drop: Annotated[list[str] | None, o.option("Do not learn from a column; repeatable.", metavar="COLUMN")] = None,
    unlabelled_as: Annotated[str | None, o.option("The value that marks a row with no label.", metavar="VALUE")] = None,
    header: o.Header = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    time_limit: Annotated[
        float | None, o.option("Seconds for all of it, reading and writing included.", metavar="SECONDS")
    ] = None,
    seed: Annotated[int, o.option("Seed for the sample of a large table. Default: 0.")] = 0,
) -> Reply:
    """Fill in the blank labels in a copy of a table, each with a confidence. There is nothing to set."""
    from ..labelling import label_file

    check_outputs([output], [data])
    losses: list[str] = []

    def forewarn(loss: str) -> None:
        losses.append(loss)
        terminal.complain("warning", loss)

    with terminal.activity() as say:
        done = label_file(
            data,
            output,
            label=label,
            drop=drop or (),
            unlabelled_as=unlabelled_as,
            header=header,
            decimal=decimal,
            encoding=encoding,
            sheet=sheet,
            time_limit=time_limit,
            seed=seed,
            say=say,
            forewarn=forewarn,
        )
    table = done.given.table
    filled = done.filling
    lines = {
        "data": f"{len(table)} rows, {len(table) - len(filled.rows)} labelled in {table.title(done.given.label_at)}",
        "filled in": ", ".join(f"{count} of {name!r}" for name, count in Counter(done.labels).most_common()),
        "mean confidence": f"{statistics.fmean(filled.confidence):.0%}",
        "kernels": ", ".join(f"{name} {vote:.0%}" for name, vote in done.kernels.items()),
        "file": output,
    }
    record = {
        "rows": filled.rows,
        "labels": done.labels,
        "confidence": filled.confidence,
        "classes": done.given.classes,
        "kernels": done.kernels,
        "file": output,
        "warnings": losses + done.warnings,
    }
    reply = Reply(record, lambda: terminal.facts(lines), warnings=done.warnings)
    return saving(reply, lambda: write(output, done.content))
