"""Any DataFrame as CSV, or as plain cells for print."""

from pathlib import Path

import pandas as pd

from .. import text
from ..errors import InputError
from ..files import PathLike

SUFFIXES = (".csv", ".md", ".tex")
ROUGH = ("seconds", "gap", "ratio", "integral")  # the endings of the columns that are printed with three digits
FINEST_DECIMALS = 6  # of such a column


def records(frame: pd.DataFrame) -> list[dict[str, object]]:
    """Rows of plain values, with None for a gap."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _cell(name: str, value: object) -> str:
    if isinstance(value, float) and name.endswith(ROUGH):
        value = float(f"{round(value, FINEST_DECIMALS):.3g}")
    return text.number(value)


def cells(frame: pd.DataFrame) -> list[list[str]]:
    """For reading: times, gaps and ratios have three digits, other numbers six."""
    return [[_cell(str(name), value) for name, value in row.items()] for row in records(frame)]


def csv_of(frame: pd.DataFrame) -> str:
    """Every column, in full precision."""
    return text.csv_text([str(name) for name in frame.columns], [[*row.values()] for row in records(frame)])


def check_suffix(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"cannot tell the table format of {path}: end its name in {', '.join(SUFFIXES)}")
    return suffix
