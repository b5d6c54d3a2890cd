"""A report: its tables and tests as DataFrames, and the folder of Markdown, LaTeX and figures that holds them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from ... import text
from ...errors import InputError
from ...files import PathLike, make_folder, write_all
from ...plots import reports as figures
from ...spelling import option
from ..runs import Runs, read_runs
from ..tables import csv_of
from . import layout, notes
from . import summary as summaries
from .printed import Table
from .scores import Scores, charged
from .testing import against_baseline, baseline_among

TITLE = "Computational results"
ROWS_A_PAGE = 40  # of a table in LaTeX
MARK = "Written by mkm report"  # in the first line of a document, which a later report may then replace
_FIGURES = {
    "profile": "Performance profile: the share of runs solved within a factor of the fastest contestant's time.",
    "solved": "The share of runs solved within a given time.",
    "ratios": "Each contestant's mean time over the baseline's, with its confidence interval.",
}
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2.2cm]{geometry}
\usepackage{booktabs,graphicx}
\setlength{\parindent}{0pt}
\setlength{\parskip}{6pt}
\sloppy
% A table at its own width, or at that of the line if it is wider.
\newcommand{\fitted}[1]{\par\medskip\centerline{\small
  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\input{#1}}}}
\begin{document}"""


@dataclass(eq=False, repr=False)
class Report:
    """What a study shows.

    Attributes:
        summary: A row for each contestant, with its counts and means.
        tests: A row for each contestant and measure, against the baseline. `winner` is empty where none is named.
        brackets: The means by difficulty.
        spread: How the repeats of a run differ.
        baseline: The contestant that the others are measured against.
        level: The probability, at most, of naming any winner among equals.
        conditions: How the runs were made, in sentences.
        findings: What the tests show.
        cautions: What was left out, failed, or was not on equal terms.
        runs: All runs.
        files: Those that were written.
    """

    summary: pd.DataFrame
    tests: pd.DataFrame
    brackets: pd.DataFrame
    spread: pd.DataFrame
    baseline: str
    level: float
    conditions: list[str]
    findings: list[str]
    cautions: list[str]
    runs: pd.DataFrame
    _scores: Scores
    files: list[Path] = field(default_factory=list)

    @cached_property
    def tables(self) -> dict[str, Table]:
        """The printed tables, by the names of their files. Each has `markdown()` and `latex()`."""
        scores = self._scores
        found = {"summary": layout.summary_table(self.summary, scores)}
        if len(self.tests):
            found["tests"] = layout.tests_table(self.tests, self.baseline, self.level)
        found["brackets"] = layout.brackets_table(self.brackets)
        if len(self.spread):
            found["spread"] = layout.spread_table(self.spread)
        every_run = charged(self.runs).reset_index(drop=True)
        found["instances"] = layout.times_table(every_run, self.summary, scores.shift)
        if every_run["root_bound"].notna().any():
            found["roots"] = layout.roots_table(every_run)
        return found | layout.measure_tables(scores)

    def _pictures(self) -> dict[str, bytes]:
        found = {
            "profile": figures.profile(summaries.profile(self._scores)),
            "solved": figures.solved(summaries.solved_seconds(self._scores)),
        }
        ratios = self.tests[(self.tests["measure"] == "seconds") & self.tests["ratio"].notna()]
        if len(ratios):
            found["ratios"] = figures.ratios(ratios, self.baseline)
        return {name: figures.as_pdf(figure) for name, figure in found.items()}

    def markdown(self) -> str:
        """The report without its figures."""
        parts = [f"# {TITLE}", text.markdown(" ".join(self.conditions))]
        for title, sentences in (("Findings", self.findings), ("Cautions", self.cautions)):
            if sentences:
                parts += [f"## {title}", "\n".join(f"- {_inline(sentence)}" for sentence in sentences)]
        for table in self.tables.values():
            parts += [f"## {text.markdown(table.title)}", table.markdown().rstrip(), text.markdown(table.caption)]
        return "\n\n".join(parts) + "\n"

    def _latex(self, pictures: list[str]) -> dict[str, str]:
        """The document, and a file for each table, or for each page of a long one."""
        files = {}
        parts = [f"% {MARK}", _PREAMBLE, rf"\section*{{{TITLE}}}", text.latex(" ".join(self.conditions))]
        for title, sentences in (("Findings", self.findings), ("Cautions", self.cautions)):
            if sentences:
                items = [rf"\item {text.latex(sentence)}" for sentence in sentences]
                parts += [rf"\subsection*{{{title}}}", r"\begin{itemize}", *items, r"\end{itemize}"]
        for name, table in self.tables.items():
            heading = rf"\subsection*{{{text.latex(table.title)}}} {text.latex(table.caption)}"
            for number, page in enumerate(_pages(table), 1):
                path = f"tables/{name.replace('_', '-')}{f'-{number}' * (number > 1)}.tex"
                files[path] = page.latex()
                block = (heading if number == 1 else "") + rf"\fitted{{{path}}}"
                parts.append(rf"\begin{{minipage}}{{\linewidth}}{block}\end{{minipage}}\par\bigskip")
        parts.append(r"\subsection*{Figures}")
        for name in pictures:
            picture = rf"\includegraphics{{figures/{name}.pdf}}\\"
            parts.append(
                rf"\begin{{center}}\parbox{{\linewidth}}{{\centering{picture} {_FIGURES[name]}}}\end{{center}}"
            )
        return files | {"report.tex": "\n".join([*parts, r"\end{document}"]) + "\n"}

    def contents(self) -> dict[str, str | bytes]:
        """Every file of the report, by its path in the folder."""
        pictures = self._pictures()
        links = "".join(f"- [{_FIGURES[name]}](figures/{name}.pdf)\n" for name in pictures)
        found: dict[str, str | bytes] = {"report.md": f"<!-- {MARK} -->\n{self.markdown()}\n## Figures\n\n{links}"}
        found |= self._latex(list(pictures))
        found |= {f"figures/{name}.pdf": picture for name, picture in pictures.items()}
        frames = {name: getattr(self, name) for name in ("summary", "tests", "brackets", "spread", "runs")}
        return found | {f"tables/{name}.csv": csv_of(frame) for name, frame in frames.items()}

    def __repr__(self) -> str:
        return "\n".join([self.tables["summary"].markdown(), *map(text.printable, self.findings + self.cautions)])

    def _repr_markdown_(self) -> str:
        return self.markdown()


def _inline(sentence: str) -> str:
    """A sentence that may begin with a name such as `# x` or `1. x`, which must not open a heading or a list."""
    escaped = text.markdown(sentence).lstrip()
    digits = len(escaped) - len(escaped.lstrip("0123456789"))
    opens_block = escaped[digits : digits + 1] in (tuple(".)") if digits else tuple("#+-"))
    return f"{escaped[:digits]}\\{escaped[digits:]}" if opens_block else escaped


def _pages(table: Table) -> list[Table]:
    if len(table.rows) <= ROWS_A_PAGE:
        return [table]
    rows = [row for section in table.sections for row in section]
    parts = [rows[at : at + ROWS_A_PAGE] for at in range(0, len(rows), ROWS_A_PAGE)]
    return [replace(table, sections=[part], footer=table.footer if part is parts[-1] else []) for part in parts]


def _write(contents: dict[str, str | bytes], folder: Path) -> list[Path]:
    for name in ("report.md", "report.tex"):
        if (folder / name).is_file() and MARK.encode() not in (folder / name).read_bytes().partition(b"\n")[0]:
            raise InputError(f"{folder / name} is not from an earlier report, so it is kept; choose another folder")
    files = {folder / name: content for name, content in contents.items()}
    for parent in {path.parent for path in files}:
        make_folder(parent)
    write_all(files)
    return list(files)


def report(
    runs: Runs, folder: PathLike | None = None, *, baseline: str | None = None, shift: float = 1.0, level: float = 0.05
) -> Report:
    """Make the tables, tests and figures of a study.

    Args:
        runs: The DataFrame from `compare`, the path of its CSV, or a list of these to be merged.
        folder: Where to write `report.md`, `report.tex`, and their tables and figures.
        baseline: The contestant to measure the others against. By default it is the first.
        shift: In seconds. It keeps very short runs from deciding the means.
        level: Of the tests together. The intervals have the confidence 1 - level.

    Returns:
        The report, with `summary` and `tests` as DataFrames.
    """
    if not 0 < level < 1:
        raise InputError(f"{option('level')} must lie between 0 and 1, as 0.05 does; got {level}")
    table = read_runs(runs)
    scores = Scores.of(table, shift)
    if not scores.contestants:
        raise InputError(f"there is nothing to report, since every run was refused: {table['note'].iloc[0]}")
    baseline = baseline_among(scores.contestants, baseline)
    tests = against_baseline(scores, baseline, level)
    found = Report(
        summary=summaries.summary(scores),
        tests=tests,
        brackets=summaries.brackets(scores),
        spread=summaries.spread(scores),
        baseline=baseline,
        level=level,
        conditions=notes.conditions(scores),
        findings=notes.findings(scores, tests, level),
        cautions=notes.cautions(scores),
        runs=table,
        _scores=scores,
    )
    if folder is not None:
        found.files = _write(found.contents(), Path(folder))
    return found
