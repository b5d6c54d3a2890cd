"""A DataFrame as CSV, Markdown or LaTeX, with users' text kept inert."""

from pathlib import Path
from typing import Any

import pandas as pd

from .. import text
from ..errors import InputError
from ..files import PathLike, write

SHORTER = {"first_solution_seconds": "first_seconds", "primal_dual_integral": "integral"}
SUFFIXES = (".csv", ".md", ".tex")


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows of plain values, with None for a gap."""
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def cells(frame: pd.DataFrame) -> list[list[str]]:
    """For reading: times, gaps and ratios have three digits, other numbers six."""

    def cell(name: str, value: Any) -> str:
        rough = isinstance(value, float) and name.endswith(("seconds", "gap", "ratio", "integral"))
        return text.number(float(f"{round(value, 6):.3g}") if rough else value)

    return [[cell(str(name), value) for name, value in row.items()] for row in records(frame)]


def _numeric(frame: pd.DataFrame) -> list[bool]:
    return [pd.api.types.is_numeric_dtype(kind) for kind in frame.dtypes]


def _flush_right(frame: pd.DataFrame) -> list[bool]:
    """Numbers, and means with their spread."""
    spreads = [bool(column.astype(str).str.fullmatch(r"[-\d.]+ ± [\d.]+").all()) for _, column in frame.items()]
    return [number or spread for number, spread in zip(_numeric(frame), spreads)]


def markdown(frame: pd.DataFrame) -> str:
    header = [str(name).replace("_", " ") for name in frame.columns]
    lines = ["| " + " | ".join(map(text.markdown, row)) + " |" for row in [header, *cells(frame)]]
    lines.insert(1, "|" + "".join("---:|" if right else "---|" for right in _flush_right(frame)))
    return "\n".join(lines) + "\n"


def latex(frame: pd.DataFrame) -> str:
    """A `tabular` for the booktabs package."""
    numeric = _numeric(frame)

    def cell(value: str, number: bool) -> str:
        if value == "-":
            return "--"
        return (
            "$" + value.replace("inf", r"\infty").replace("e", r"\mathrm{e}") + "$"
            if number
            else text.latex(value).replace("±", r"$\pm$")
        )

    header = " & ".join(text.latex(str(name).replace("_", " ")) for name in frame.columns)
    body = "".join(" & ".join(map(cell, row, numeric)) + " \\\\\n" for row in cells(frame))
    layout = "".join("r" if right else "l" for right in _flush_right(frame))
    return (
        f"\\begin{{tabular}}{{{layout}}}\n\\toprule\n{header} \\\\\n\\midrule\n{body}\\bottomrule\n\\end{{tabular}}\n"
    )


def check_suffix(path: PathLike) -> str:
    if (suffix := Path(path).suffix.lower()) not in SUFFIXES:
        raise InputError(f"cannot tell the table format of {path}: end its name in {', '.join(SUFFIXES)}")
    return suffix


def for_print(frame: pd.DataFrame) -> pd.DataFrame:
    """A comparison without the columns that are long, empty or the same throughout, and with a star for a flag."""
    if "flag" not in frame:
        return frame
    flagged = frame["flag"] != ""
    frame = frame.assign(status=frame["status"].mask(flagged, frame["status"] + "*"))
    dropped = ["note", "versions", "flag", "method", "claimed_bound", "build_seconds", "solve_seconds"]
    if not flagged.any():
        dropped.append("claimed_objective")
    dropped += [name for name in ("instance", "model", "seed") if frame[name].nunique() == 1]
    return frame.drop(columns=dropped).dropna(axis=1, how="all").rename(columns=SHORTER)


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """CSV has every column in full precision; Markdown and LaTeX are for print."""
    suffix = check_suffix(path)
    if suffix == ".csv":
        write(path, text.csv_text([str(name) for name in frame.columns], [[*row.values()] for row in records(frame)]))
    else:
        write(path, (markdown if suffix == ".md" else latex)(for_print(frame)))
