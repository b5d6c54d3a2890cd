"""Reading files of runs, and merging them."""

import csv
import io
import os
from collections.abc import Iterable
from typing import TypeAlias

import pandas as pd

from ...errors import InputError
from ...files import PathLike, read_bytes
from ...text import from_csv_cell
from .columns import COLUMNS, complete, in_order, swept_names
from .judging import judged

Runs: TypeAlias = pd.DataFrame | PathLike | Iterable[pd.DataFrame | PathLike]
SEPARATORS = ",;\t"
# A run that two files share agrees in all of these. A run that was made twice differs at least in its time.
SAME_RUN = [
    *("instance", "setting", "formulation", "solver", "variant", "seed", "permutation"),
    *("status", "seconds", "problem_sha256", "options", "techniques", "relax"),
]


def _rows_of(path: PathLike) -> tuple[list[list[str]], str]:
    """The cells, and the separator: a spreadsheet may have saved the file with its own."""
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not text in UTF-8; a table of runs is the CSV that `compare` writes") from None
    if text.startswith("{"):
        raise InputError(f"{path} is JSON, such as a journal; give the CSV that `compare` writes from it")
    separator = max(SEPARATORS, key=text.partition("\n")[0].count)
    try:
        rows = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=separator) if any(row)]
    except csv.Error as error:
        raise InputError(f"{path} is damaged: {error}") from None
    if not rows:
        raise InputError(f"{path} is empty")
    return rows, separator


def _read_csv(path: PathLike) -> pd.DataFrame:
    """Every cell is read as text, so that an instance called NA or 007 keeps its name."""
    (header, *rows), separator = _rows_of(path)
    for number, row in enumerate(rows, 1):
        if len(row) != len(header):
            raise InputError(f"{path} is damaged: run {number} has {len(row)} cells, and the header {len(header)}")
    if len(set(header)) < len(header):
        raise InputError(f"{path} has two columns of one name")
    frame = pd.DataFrame([row for row in rows if row != header], columns=header, dtype=object)  # `cat` repeats it
    frame = frame.drop(columns="", errors="ignore")  # the row numbers that pandas and R add
    if separator != ",":
        for name in [name for name in frame if COLUMNS.get(name) in (int, float)]:
            frame[name] = frame[name].str.replace(",", ".")
    return frame


def _unescaped(frame: pd.DataFrame) -> pd.DataFrame:
    def plain(cell: object) -> object:
        return from_csv_cell(cell) if isinstance(cell, str) else cell

    frame = frame.rename(columns=plain)
    texts = [name for name in frame if COLUMNS.get(name, str) is str and frame[name].dtype.kind == "O"]
    return frame.assign(**{name: frame[name].map(plain) for name in texts})


def _with_numeric_sweeps(runs: pd.DataFrame) -> pd.DataFrame:
    for name in swept_names(runs):
        try:
            runs[name] = pd.to_numeric(runs[name])
        except (ValueError, TypeError):
            continue
    return runs


def _one_table(source: pd.DataFrame | PathLike) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        is_from_csv = "format" in source and source.filter(["flag", "setting", "options"]).isna().any(axis=None)
        return complete(_unescaped(source) if is_from_csv else source)  # pandas reads an empty text as NaN
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"runs are a DataFrame from `compare`, or the path of its CSV; got {type(source).__name__}")
    return _with_numeric_sweeps(complete(_unescaped(_read_csv(source)), os.fspath(source)))


def read_runs(runs: Runs) -> pd.DataFrame:
    """Read the runs of a study, or merge those of several.

    Root gaps and contradictions are judged again over all the runs. A run that two of the tables share counts once.

    Args:
        runs: A CSV that `compare` wrote, in any release; a DataFrame of runs; or a list of these.

    Returns:
        The table that `compare` returns, without the traces.
    """
    is_one = isinstance(runs, pd.DataFrame | str) or not isinstance(runs, Iterable)
    tables = [_one_table(source) for source in ([runs] if is_one else runs)]  # type: ignore[union-attr]
    if not tables:
        raise InputError("there are no runs: no table was given")
    merged = tables[0]
    if len(tables) > 1:
        merged = pd.concat(tables, ignore_index=True).drop_duplicates(SAME_RUN, ignore_index=True)
    merged = judged(in_order(merged))
    merged.attrs = {}
    return merged
