"""A Dataset as a CSV that a referee can read, and a few fields beside it."""

import csv
import io
from dataclasses import asdict, fields

import numpy as np

from ... import text
from ...data import Dataset, Transform
from ...files import plain
from ..privacy import without_paths
from ..task import Row

BY_ROW = {"rows": "row", "y": "label", "truth": "true label", "sample_weight": "weight"}  # with their headings


def to_csv(data: Dataset) -> str:
    """The features before filling and scaling, in full precision. A label is -1 or 1, or 0 where there is none."""
    columns = {heading: getattr(data, name) for name, heading in BY_ROW.items() if getattr(data, name) is not None}
    heads = zip(*(column.tolist() for column in columns.values()))
    return text.csv_text([*columns, *data.features], ([*head, *row] for head, row in zip(heads, data.raw.tolist())))


def description(data: Dataset) -> Row:
    """All but the rows and the test set."""
    types = {name: getattr(data, name).dtype.name for name in BY_ROW if getattr(data, name) is not None}
    return {
        "name": without_paths(data.name),
        "sha256": data.digest,
        "classes": list(data.classes),
        "source_rows": data.source_rows,
        "read_as": [without_paths(note) for note in data.notes],
        "columns": types,
        "transform": plain(asdict(data.transform)),
    }


def from_csv(content: str, described: Row, test: Dataset | None) -> Dataset:
    _, *rows = csv.reader(io.StringIO(content, newline=""))
    table = np.array([[cell or "nan" for cell in row] for row in rows], dtype=float)
    types = described["columns"]
    by_row: Row = {name: table[:, place].astype(kind) for place, (name, kind) in enumerate(types.items())}
    known = {field.name for field in fields(Transform)}
    return Dataset(
        raw=np.ascontiguousarray(table[:, len(types) :]),
        classes=tuple(described["classes"]),
        transform=Transform(**{name: value for name, value in described["transform"].items() if name in known}),
        source_rows=described["source_rows"],
        name=described["name"],
        notes=tuple(described["read_as"]),
        test=test,
        **by_row,
    )
