"""What a command may print, and where. Users' text is never read as markup."""

import contextlib
import ctypes
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ..text import listing, number, printable

_STYLES = {"optimal": "green", "ok": "green", "FAILED": "bold red", "skipped": "dim", "feasible": "yellow"}
HEARTBEAT = 10.0
C_LIBRARY = "ucrtbase" if os.name == "nt" else None
WIDTH_OF_PIPE, BETWEEN_COLUMNS = 240, 3  # characters

SHOWN_ROWS = 20
NOISE_DIGITS = 10  # decimals beyond which a term of the objective is rounding error


def complain(kind: str, message: object) -> None:
    print(f"{kind}: {printable(message)}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def only_our_output() -> Iterator[None]:
    """Send whatever solvers print, from Python or from C, to standard error."""
    sys.stdout.flush()
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        ctypes.CDLL(C_LIBRARY).fflush(None)  # or what a solver has buffered would follow our JSON
        os.dup2(kept, 1)
        os.close(kept)


@contextlib.contextmanager
def activity(quiet: bool = False) -> Iterator[Callable[[str], None]]:
    """Yields a function that says what is going on: a spinner in a terminal, else a line every ten seconds."""
    if quiet:
        yield lambda _: None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True) as progress:
            task = progress.add_task("preparing", total=None)
            yield lambda text: progress.update(task, description=printable(text))
    else:
        latest, done, began = ["preparing"], threading.Event(), time.monotonic()

        def beat() -> None:
            while not done.wait(HEARTBEAT):
                complain(f"{time.monotonic() - began:.0f} s", latest[0])

        threading.Thread(target=beat, daemon=True).start()
        try:
            yield lambda text: latest.__setitem__(0, text)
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


def table(header: Sequence[str] | None, rows: Iterable[Sequence[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [[printable(number(value)) for value in row] for row in rows]
    titles = [printable(title).replace("_", " ") for title in header] if header else [""] * len(cells[0])
    console = Console(width=None if sys.stdout.isatty() else WIDTH_OF_PIPE)
    longest_words = [max(map(len, " ".join(column).split()), default=0) for column in zip(titles, *cells)]
    for part, columns in enumerate(_side_by_side(longest_words, console.width) if header else [range(len(titles))]):
        grid = Table(box=box.SIMPLE_HEAD if header else None, show_header=bool(header), show_edge=False, pad_edge=False)
        for at in columns:
            grid.add_column(Text(titles[at]), overflow="fold", min_width=longest_words[at] if header else None)
        for row in cells:
            grid.add_row(*(Text(row[at], style=_STYLES.get(row[at], "")) for at in columns))
        with console.capture() as captured:
            console.print(grid, crop=False)
        print("\n" * bool(part) + "\n".join(line.rstrip() for line in captured.get().splitlines()))


def _side_by_side(widths: list[int], room: int) -> list[list[int]]:
    """The columns in groups that fit the screen with no word split. Each group repeats the first two."""
    groups = [list(range(min(2, len(widths))))]
    for at in range(2, len(widths)):
        if sum(widths[column] + BETWEEN_COLUMNS for column in [*groups[-1], at]) > room and len(groups[-1]) > 2:
            groups.append([0, 1])
        groups[-1].append(at)
    return groups


def facts(lines: Mapping[str, Any]) -> None:
    table(None, [(name, value) for name, value in lines.items() if value not in (None, "")])


def frame(data: Any) -> None:
    from ..study.tables import cells

    table([str(name) for name in data.columns], cells(data))


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{100 * share:.1f}%"


def solution(found: Any) -> None:
    problem = found.problem
    parameters = ", ".join(
        f"{len(value)} links" if name == "links" else f"{name}={number(value)}"
        for name, value in found.parameters.items()
        if _matters(found, name)
    )
    lines = {
        "data": problem.data,
        "read as": "; ".join(problem.data.notes),
        "model": f"{problem.name} ({parameters})",
        "solved by": f"{found.formulation} on {found.solver}" if found.method == "model" else found.method,
        "status": found.status,
        "objective": found.objective and f"{found.objective:.8g}",
        "made of": ", ".join(
            f"{name} {round(value, NOISE_DIGITS) + 0:.6g}" for name, value in (found.terms or {}).items()
        ),
        "bound": found.bound and f"{found.bound:.8g}",
        "gap": None if found.gap is None else f"{found.gap:.2g}",
        "nodes": found.nodes,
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


def _matters(found: Any, name: str) -> bool:
    value, kernel = found.parameters[name], found.parameters.get("kernel")
    kernels = {"gamma": ("rbf", "poly"), "degree": ("poly",), "neighbours": ("knn",)}
    return (
        value is not None
        and value is not False
        and value not in ((), "lazy", "best")
        and kernel in kernels.get(name, [kernel])
    )


def report(found: Any) -> None:
    from ..verify.report import COLUMNS

    table(COLUMNS, [check.cells() for check in found.checks])
    counts = [sum(check.ok is state for check in found.checks) for state in (True, False, None)]
    value = "" if found.value is None else f"; value {found.value:.10g}"
    print(f"\n{'ok' if found.ok else 'NOT ok'}: {counts[0]} passed, {counts[1]} failed, {counts[2]} skipped{value}")
    if found.ok and found.conclusion:
        print(found.conclusion)


def _counting(title: str, say: Callable[[str], None]) -> Callable[[int, int], None]:
    """The time left is judged by the pace since the first report, which may count results from a journal."""
    began, counts = time.monotonic(), list[int]()

    def report(done: int, total: int) -> None:
        counts.append(done)
        pace = (time.monotonic() - began) / max(1, done - counts[0])
        say(f"{title}: {done} of {total}" + f", about {pace * (total - done):.0f} s left" * (done > counts[0]))

    return report
