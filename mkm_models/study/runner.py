"""Running many tasks in separate processes, here or on Dask, and saving each result as it arrives."""

import contextlib
import json
import math
import queue
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from ..child import Worker
from ..errors import InputError
from ..files import PathLike, append_line, check_writable, plain, read_bytes
from ..spelling import option
from .fingerprint import file_sha256
from .on_dask import on_dask
from .task import FAILURES, Row, Task, row_from

FORMAT = "mkm-journal"
VERSION = 1
OUT_OF_TIME = "the total time ran out"
Progress = Callable[[int, int], None]


def saved_rows(journal: PathLike) -> dict[str, Row]:
    """The rows of a journal, by the keys of their tasks."""
    lines = read_bytes(journal).splitlines() if Path(journal).exists() else []
    opening = f'{{"format": "{FORMAT}"'.encode()
    if lines and not (lines[0].startswith(opening) or opening.startswith(lines[0])):
        raise InputError(f"{journal} is not a journal of results; choose another file")
    rows = {}
    for line in lines:
        with contextlib.suppress(ValueError, LookupError, TypeError):  # a kill can cut a line short
            entry = json.loads(line)
            if entry["version"] <= VERSION:
                rows[entry["key"]] = entry["row"]
    return rows


def _locally(tasks: dict[int, Task], jobs: int) -> Generator[tuple[int, Row], None, None]:
    workers = [Worker() for _ in range(min(jobs, len(tasks)))]
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(task: Task) -> Row:
        worker = idle.get()
        try:
            return row_from(worker, task.payload(), task.timeout)
        finally:
            idle.put(worker)

    pool = ThreadPoolExecutor(len(workers))
    try:
        places = {pool.submit(run, task): at for at, task in tasks.items()}
        for future in as_completed(places):
            yield places[future], future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.close()


@dataclass(frozen=True)
class Runner:
    """Where tasks run: in `jobs` local processes, or on the Dask `scheduler`. With a `journal`, a study can resume."""

    jobs: int = 1
    scheduler: str | None = None
    journal: PathLike | None = None
    progress: Progress | None = None
    until: float = math.inf  # a time of day, after which no further result is waited for

    def __post_init__(self) -> None:
        if self.jobs < 1:
            raise InputError(f"{option('jobs')} must be at least 1; got {self.jobs}")
        if self.jobs > 1 and self.scheduler:
            raise InputError(f"give {option('jobs')} or {option('scheduler')}: a cluster runs a task on each thread")

    def _resumed(self, tasks: Sequence[Task]) -> dict[int, Row]:
        """The saved rows, but for those of runs that read a file which has changed since."""
        if self.journal is None:
            return {}
        check_writable(self.journal)
        saved = saved_rows(self.journal)
        rows = {at: saved[task.key] for at, task in enumerate(tasks) if task.key in saved}
        reads = {read for row in rows.values() for read in row.get("reads", {}).items()}
        changed = {(file, digest) for file, digest in reads if Path(file).is_file() and file_sha256(file) != digest}
        return {at: row for at, row in rows.items() if changed.isdisjoint(row.get("reads", {}).items())}

    def _save(self, task: Task, row: Row) -> None:
        """Failures are not saved, so they are tried again on resuming."""
        if self.journal is not None and row.get("status") not in FAILURES:
            append_line(self.journal, json.dumps({"format": FORMAT, "version": VERSION, "key": task.key, "row": row}))

    def __call__(self, tasks: Sequence[Task]) -> list[Row]:
        """A row for each task, in order."""
        rows = self._resumed(tasks)
        report = self.progress or (lambda done, total: None)
        report(len(rows), len(tasks))
        pending = {at: task for at, task in enumerate(tasks) if at not in rows}
        if pending:
            results = on_dask(pending, self.scheduler) if self.scheduler else _locally(pending, self.jobs)
            with contextlib.closing(results):
                for at, row in results:
                    rows[at] = plain(row)
                    self._save(tasks[at], rows[at])
                    report(len(rows), len(tasks))
                    if time.time() >= self.until:
                        break
        return [rows.get(at, {"status": "hung", "note": OUT_OF_TIME}) for at in range(len(tasks))]
