"""What a command may print, and where. Users' text is never read as markup."""

import contextlib
import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from ..text import listing, number, printable

if TYPE_CHECKING:
    import pandas as pd

    from ..core.solution import Solution
    from ..verify.report import Report

STANDARD_OUTPUT = 1
STANDARD_ERROR = 2
_STYLES = {"optimal": "green", "ok": "green", "FAILED": "bold red", "skipped": "dim", "feasible": "yellow"}
HEARTBEAT = 10.0  # seconds between two lines of progress, where there is no terminal
C_LIBRARY = "ucrtbase" if os.name == "nt" else None
WIDTH_OF_PIPE = 240  # characters
BETWEEN_COLUMNS = 3
KEY_COLUMNS = 2  # those that say which row it is

SHOWN_ROWS = 20
SHOWN_VALUES = 20
NOISE_DIGITS = 10  # decimals beyond which a term of the objective is rounding error


def complain(kind: str, message: object) -> None:
    print(f"{kind}: {printable(message)}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def only_our_output() -> Iterator[None]:
    """Send whatever solvers print, from Python or from C, to standard error."""
    sys.stdout.flush()
    kept = os.dup(STANDARD_OUTPUT)
    os.dup2(STANDARD_ERROR, STANDARD_OUTPUT)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        ctypes.CDLL(C_LIBRARY).fflush(None)  # or what a solver has buffered would follow our JSON
        os.dup2(kept, STANDARD_OUTPUT)
        os.close(kept)


@contextlib.contextmanager
def activity(quiet: bool = False) -> Iterator[Callable[[str], None]]:
    """Yields a function that says what is going on: a spinner in a terminal, else a line every ten seconds."""
    if quiet:
        yield lambda _: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = [SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()]
        with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            task = progress.add_task("preparing", total=None)
            yield lambda text: progress.update(task, description=printable(text))
    else:
        latest = "preparing"
        done = threading.Event()
        began = time.monotonic()

        def say(text: str) -> None:
            nonlocal latest
            latest = text

        def beat() -> None:
            while not done.wait(HEARTBEAT):
                complain(f"{time.monotonic() - began:.0f} s", latest)

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield say
        finally:
            done.set()


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        with activity() as say:
            yield _counting(title, say)
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True), transient=True
    ) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def table(header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[printable(number(value)) for value in row] for row in rows]
    titles = [printable(title).replace("_", " ") for title in header] if header else [""] * len(cells[0])
    console = Console(width=None if sys.stdout.isatty() else WIDTH_OF_PIPE)
    longest_words = [max(map(len, " ".join(column).split()), default=0) for column in zip(titles, *cells)]
    parts = _side_by_side(longest_words, console.width) if header else [list(range(len(titles)))]
    for part, columns in enumerate(parts):
        grid = Table(box=box.SIMPLE_HEAD if header else None, show_header=bool(header), show_edge=False, pad_edge=False)
        for at in columns:
            grid.add_column(Text(titles[at]), overflow="fold", min_width=longest_words[at] if header else None)
        for row in cells:
            grid.add_row(*(Text(row[at], style=_STYLES.get(row[at], "")) for at in columns))
        with console.capture() as captured:
            console.print(grid, crop=False)
        if part:
            print()
        print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def _side_by_side(widths: list[int], room: int) -> list[list[int]]:
    """The columns in groups that fit the screen with no word split. Each group repeats the first two."""
    groups = [list(range(min(KEY_COLUMNS, len(widths))))]
    for at in range(KEY_COLUMNS, len(widths)):
        needed = sum(widths[column] + BETWEEN_COLUMNS for column in [*groups[-1], at])
        if needed > room and len(groups[-1]) > KEY_COLUMNS:
            groups.append(list(range(KEY_COLUMNS)))
        groups[-1].append(at)
    return groups


def facts(lines: Mapping[str, object]) -> None:
    table(None, [(name, value) for name, value in lines.items() if value not in (None, "")])


def frame(data: "pd.DataFrame") -> None:
    from ..study.tables import cells

    table([str(name) for name in data.columns], cells(data))


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{100 * share:.1f}%"


def _subject(found: "Solution") -> dict[str, object]:
    problem = found.problem
    if problem is None:
        return {"model": found.model.name, "class": found.record.get("class"), "solved by": found.solver}
    parameters = ", ".join(
        f"{len(value)} links" if name == "links" else f"{name}={number(value)}"
        for name, value in found.parameters.items()
        if _matters(found, name)
    )
    return {
        "data": problem.data,
        "read as": "; ".join(problem.data.notes),
        "model": f"{problem.name} ({parameters})",
        "solved by": f"{found.formulation} on {found.solver}" if found.method == "model" else found.method,
    }


def _non_zero(values: Mapping[str, float]) -> str:
    shown = [f"{name} {value:.6g}" for name, value in values.items() if round(value, NOISE_DIGITS)]
    more = f", and {len(shown) - SHOWN_VALUES:,} more, which -o saves" if len(shown) > SHOWN_VALUES else ""
    return ", ".join(shown[:SHOWN_VALUES]) + more


def solution(found: "Solution") -> None:
    terms = (found.terms or {}).items()
    lines = {
        **_subject(found),
        "status": found.status,
        "objective": found.objective and f"{found.objective:.8g}",
        "made of": ", ".join(f"{name} {round(value, NOISE_DIGITS) + 0:.6g}" for name, value in terms),
        "bound": found.bound and f"{found.bound:.8g}",
        "gap": None if found.gap is None else f"{found.gap:.2g}",
        "nodes": found.nodes,
        "not zero": _non_zero(found.record.get("values", {})),
        "best labellings": ", ".join(f"{other.objective:.8g}" for other in found.alternatives),
        "rows in doubt": _rows(found.in_doubt) if found.alternatives else None,
        "rows given up": None if found.outliers is None else _rows(found.outliers),
        **found.hyperplane(),
        "train accuracy": _percent(found.train_accuracy),
        "unlabelled accuracy": _percent(found.unlabelled_accuracy),
        "test accuracy": _percent(found.test_accuracy),
        "seconds": f"{found.seconds['total']:.2f}",
    }
    facts(lines)


def _rows(rows: list[int]) -> str:
    return f"{len(rows)}: {listing((row + 1 for row in rows), SHOWN_ROWS)} (counted from 1)" if rows else "none"


def _matters(found: "Solution", name: str) -> bool:
    """Whether a parameter is worth showing: it is set, and is not for another kernel."""
    value = found.parameters[name]
    if value is None or value is False or value in ((), "lazy", "best"):
        return False
    kernels_with = {"gamma": ("rbf", "poly"), "degree": ("poly",), "neighbours": ("knn",)}
    return name not in kernels_with or found.parameters.get("kernel") in kernels_with[name]


def report(found: "Report") -> None:
    from ..verify.report import COLUMNS

    table(COLUMNS, [check.cells() for check in found.checks])
    outcomes = [check.ok for check in found.checks]
    counts = f"{outcomes.count(True)} passed, {outcomes.count(False)} failed, {outcomes.count(None)} skipped"
    value = "" if found.value is None else f"; value {found.value:.10g}"
    print(f"\n{'ok' if found.ok else 'NOT ok'}: {counts}{value}")
    if found.ok and found.conclusion:
        print(found.conclusion)


def _counting(title: str, say: Callable[[str], None]) -> Callable[[int, int], None]:
    """The time left is judged by the pace since the first report, which may count results from a journal."""
    began = time.monotonic()
    done_at_first = None

    def report(done: int, total: int) -> None:
        nonlocal done_at_first
        if done_at_first is None:
            done_at_first = done
        text = f"{title}: {done} of {total}"
        if done > done_at_first:
            pace = (time.monotonic() - began) / (done - done_at_first)
            text += f", about {pace * (total - done):.0f} s left"
        say(text)

    return report
