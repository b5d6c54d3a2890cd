"""Running the study of an archive again."""

import contextlib
import importlib.util
import runpy
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ... import text
from ...errors import InputError, MKMError
from ...files import PathLike, read_bytes, stored
from ...spelling import option
from ..contest.definition import Study
from ..contest.planning import plan, tabulate
from ..reporting import report
from ..runner import Progress, Runner
from ..runs import read_runs
from ..task import Row
from . import agreement, pins
from .definition import PLUGIN_MODULE, from_record
from .folder import DATA, DEFINITION, FORMAT, REQUIREMENTS, RUNS, SCRIPTS, VERSION, changed_files, inside
from .unpacking import Unpacker, code_in

CALLS = "what it calls by name"  # the heading, among the scripts, of the code that is no file
OPPOSITES = {"faster", "slower"}


@dataclass(eq=False, repr=False)
class Replication:
    """What running an archive again has shown.

    Attributes:
        code: The code of the archive, by its file.
        changed: The archive's files that are not as they were written.
        versions: How this package and the solvers differ from those of the archive.
        runs: The new runs; None if the archive has code, and running it was not asked for.
        agreement: A row for each run. Its `statuses` and `objectives` are `agrees` or `differs`; the objectives of a
            run that a limit stopped are `open` if they differ within the bounds.
        ranking: A row for each contestant, with its rank, mean time and verdict, in the archive and here.
    """

    code: dict[str, str]
    changed: list[str]
    versions: list[str]
    runs: pd.DataFrame | None = None
    agreement: pd.DataFrame = field(default_factory=pd.DataFrame)
    ranking: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def differing(self) -> pd.DataFrame:
        """The rows of `agreement` whose status or objective differs."""
        if self.runs is None:
            return self.agreement
        return self.agreement[(self.agreement[["statuses", "objectives"]] == agreement.DIFFERENT).any(axis=1)]

    @property
    def reversed(self) -> list[str]:
        """The contestants that one report calls faster than the baseline, and the other slower."""
        rows = self.ranking.itertuples()
        return [row.contestant for row in rows if {row.verdict_archived, row.verdict} == OPPOSITES]

    @property
    def ok(self) -> bool:
        """Whether it ran, no status or objective differs, and no verdict is reversed. Close times may change places."""
        return self.runs is not None and self.differing.empty and not self.reversed

    def findings(self) -> list[str]:
        found = [f"Changed since it was archived: {path}" for path in self.changed]
        found += [f"{difference}." for difference in self.versions]
        if self.runs is None:
            return [*found, f"Nothing was run. Read the archive's code, and then run it with {option('run_code')}."]
        for what in ("objectives", "statuses"):
            counts = self.agreement[what].value_counts()
            still_open = counts.get(agreement.OPEN, 0)
            rest = f"; {still_open} were stopped early, and differ within their bounds" if still_open else ""
            found.append(f"{what.title()}: {counts.get(agreement.SAME, 0)} of {len(self.agreement)} agree{rest}.")
        if len(self.ranking):
            is_same = self.ranking["rank"].equals(self.ranking["rank_archived"])
            found.append(f"The ranking by time {'agrees' if is_same else 'differs'}.")
        return found + [f"The verdict on {contestant} is reversed." for contestant in self.reversed]

    def shown_code(self) -> str:
        """For a terminal: no character in it can hide a line."""
        lines = [line for path, code in self.code.items() for line in ["", f"----- {path}", *code.split("\n")]]
        return "\n".join(text.printable(line.removesuffix("\r").expandtabs()) for line in lines[1:])

    def __repr__(self) -> str:
        return "\n".join([*([self.shown_code()] if self.runs is None else []), *map(text.printable, self.findings())])


def _code_of(folder: Path, record: Row) -> dict[str, str]:
    """Every Python file among the scripts, and what the definition would import or start."""
    files = sorted(path.relative_to(folder).as_posix() for path in (folder / SCRIPTS).rglob("*.py"))
    code = {path: importlib.util.decode_source(read_bytes(inside(folder, path))) for path in files}
    calls = [packed["name"] for packed in code_in(record, folder) if packed["kind"] == "import"]
    calls += [f"the solver {solver}" for solver in record["solvers"] if solver.startswith("pyomo:")]
    return code | ({CALLS: "\n".join(dict.fromkeys(calls))} if calls else {})


@contextlib.contextmanager
def _importable(scripts: dict[str, str]) -> Iterator[Path]:
    """A folder with the text that was shown and nothing else, whose modules hide any of the same names for a time."""
    names = {Path(path).parts[1].removesuffix(".py") for path in scripts}
    hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in names}
    with tempfile.TemporaryDirectory() as folder:
        for path, code in scripts.items():
            (Path(folder) / path).parent.mkdir(parents=True, exist_ok=True)
            (Path(folder) / path).write_text(code, "utf-8")
        sys.path.insert(0, str(Path(folder) / SCRIPTS))
        try:
            yield Path(folder)
        finally:
            sys.path.remove(str(Path(folder) / SCRIPTS))
            for name in [name for name in sys.modules if name.partition(".")[0] in names]:
                del sys.modules[name]
            sys.modules.update(hidden)


def _study_of(folder: Path, record: Row, scripts: dict[str, str] | None, copy: Path) -> Study:
    try:
        for path in record["plugins"]:
            runpy.run_path(str(inside(copy, path)), run_name=PLUGIN_MODULE)
        return from_record(record, Unpacker(folder, record["code"], scripts), folder)
    except MKMError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"the study of {folder} cannot be set up: {type(error).__name__}: {error}") from error


def _ranking(archived: pd.DataFrame, repeated: pd.DataFrame, baseline: str | None) -> pd.DataFrame:
    try:
        before = report(archived, baseline=baseline)
        return agreement.ranking(before, report(repeated, baseline=before.baseline))
    except InputError:  # the baseline cannot run here, which the statuses show
        return pd.DataFrame()


def replicate(
    folder: PathLike,
    *,
    run_code: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    journal: PathLike | None = None,
    progress: Progress | None = None,
) -> Replication:
    """Run the study of an archive again, and say which objectives, statuses and rankings agree.

    Args:
        folder: The archive, from `compare`. One whose data has changed is refused, with the file's name.
        run_code: Whether to run the Python code that the archive holds. Without this, an archive that holds any is not
            run, and the result shows the code.
        jobs: Processes to run at once.
        scheduler: The address of a Dask scheduler to run on.
        journal: A file that keeps the rows as they finish, so that a repeated call computes only what is new.
        progress: Called with the number of runs done, and of all.

    Returns:
        The new runs beside the old. `ok` says whether they agree.
    """
    folder = Path(folder)
    runner = Runner(jobs, scheduler, journal, progress)
    if not (folder / DEFINITION).is_file():
        raise InputError(f"{folder} is not an archive of a study: it has no {DEFINITION}")
    changed = changed_files(folder)
    changed_data = [path for path in changed if path.startswith(f"{DATA}/")]
    if changed_data:
        raise InputError(f"the data of {folder} has changed or is missing: {', '.join(changed_data)}")
    with stored(folder / DEFINITION, FORMAT, VERSION) as record:
        code = _code_of(folder, record)
    found = Replication(code, changed, pins.differences(read_bytes(folder / REQUIREMENTS).decode(errors="replace")))
    if code and not run_code:
        return found
    archived = read_runs(folder / RUNS)
    scripts = {path: source for path, source in code.items() if path != CALLS}
    with _importable(scripts) as copy:
        planned = plan(_study_of(folder, record, scripts if run_code else None, copy))
        found.runs = tabulate(planned, runner([run.task for run in planned]))
    found.agreement = agreement.run_by_run(archived, found.runs)
    found.ranking = _ranking(archived, found.runs, record.get("baseline"))
    return found
