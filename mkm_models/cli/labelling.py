"""`label`."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Annotated

from ..errors import InputError
from . import options as o
from . import terminal
from .command import Reply, saving
from .solving import check_outputs


def label(
    data: o.Data,
    output: Annotated[str, o.option("The table to write: .csv, .tsv or .xlsx.", "--output", "-o", metavar="FILE")],
    label: Annotated[str | None, o.option("The label column: a name, or a position from 1.", metavar="COLUMN")] = None,
    drop: Annotated[list[str] | None, o.option("Do not learn from a column; repeatable.", metavar="COLUMN")] = None,
    unlabelled_as: Annotated[str | None, o.option("The label that marks a blank.", metavar="VALUE")] = None,
    header: o.Header = None,
    decimal: o.Decimal = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    time_limit: Annotated[float | None, o.option("Seconds for all of the learning.", metavar="SECONDS")] = None,
    seed: Annotated[int, o.option("Seed for the sample of a large table. Default: 0.")] = 0,
) -> Reply:
    """Fill in the blank labels of a table, each with a confidence. There is nothing to set."""
    from ..data.dataset import generator
    from ..data.partly_labelled import SUFFIXES, read_partly_labelled
    from ..estimators import AutoS3VMClassifier

    if Path(output).suffix.lower() not in ("", *SUFFIXES):
        raise InputError(f"cannot write {output}: its name must end in {', '.join(SUFFIXES)}")
    check_outputs([output], [data])
    generator(seed)
    with terminal.activity() as say, warnings.catch_warnings(record=True) as caught:
        layout = {"header": header, "decimal": decimal, "encoding": encoding, "sheet": sheet}
        rows = read_partly_labelled(data, label, drop or (), unlabelled_as, **layout)
        fitted = AutoS3VMClassifier(time_limit=time_limit, verbose=say, random_state=seed).fit(rows.x, rows.places)
    blank, confidence = rows.places < 0, fitted.label_distributions_.max(axis=1)
    labels = [rows.classes[at] for at in fitted.transduction_[blank]]
    kernels = {name: vote for name, vote in sorted(fitted.kernels_.items(), key=lambda pair: -pair[1]) if vote}
    cautions = [*rows.warnings, *(str(each.message) for each in caught if issubclass(each.category, UserWarning))]
    lines = {
        "data": f"{len(blank)} rows, {(~blank).sum()} labelled in {rows.table.title(rows.label_at)}",
        "filled in": ", ".join(f"{count} of {name!r}" for name, count in Counter(labels).most_common()),
        "mean confidence": f"{confidence[blank].mean():.0%}",
        "kernels": ", ".join(f"{name} {vote:.0%}" for name, vote in kernels.items()),
        "file": output,
    }
    record = {"rows": blank.nonzero()[0], "labels": labels, "confidence": confidence[blank], "classes": rows.classes}
    record |= {"kernels": kernels, "file": output, "warnings": cautions}
    reply = Reply(record, lambda: terminal.facts(lines), warnings=cautions)
    return saving(reply, lambda: rows.write(output, fitted.transduction_, confidence))
