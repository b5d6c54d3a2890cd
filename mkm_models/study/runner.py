"""Running many tasks in separate processes, here or on Dask, and saving each result as it arrives."""

import contextlib
import functools
import hashlib
import importlib.metadata
import inspect
import json
import math
import queue
import time
import uuid
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cloudpickle

from ..errors import InputError
from ..files import PathLike, append_line, check_writable, plain, read_bytes
from ..methods.driver.cluster import connect
from ..spelling import COMMAND_LINE, option
from .worker import Worker

VERSION = 1
FAILURES = ("crashed", "hung", "error")
OUT_OF_TIME = "the total time ran out"
Row = dict[str, Any]
Progress = Callable[[int, int], None]
_Results = Generator[tuple[int, Row], None, None]


@functools.cache
def _software() -> str:
    """A hash of our source and of the libraries' versions, so that no result outlives the code that made it."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    for package in (
        "pyomo",
        "numpy",
        "scipy",
        "scikit-learn",
        "pyscipopt",
        "highspy",
        "clarabel",
        "scs",
        "gurobipy",
        "casadi",
    ):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            digest.update(importlib.metadata.version(package).encode())
    return digest.hexdigest()


def _fingerprint(function: Any) -> str:
    """A user's function by its pickle, and by its source file too, since an importable one pickles as a name only.

    A class counts by its methods, since its own pickle differs from run to run.
    """
    if isinstance(function, type):
        own = [getattr(member, "fget", member) for member in vars(function).values()]
        codes = [member.__code__ for member in own if inspect.isfunction(member)]
        parts = [(code.co_code, code.co_names, [c for c in code.co_consts if not inspect.iscode(c)]) for code in codes]
        files, pickled = sorted({code.co_filename for code in codes}), repr(parts).encode()
    else:
        files, pickled = (
            [function.__code__.co_filename] if hasattr(function, "__code__") else [],
            cloudpickle.dumps(function),
        )
    sources = [Path(name).read_bytes() for name in files if Path(name).is_file()]
    return hashlib.sha256(b"".join([*sources, pickled])).hexdigest()


@dataclass(frozen=True)
class Task:
    """`function(*arguments)` gives a row of plain values. `identity` must hold everything that the row depends on."""

    identity: Any
    function: Callable[..., Row]
    arguments: tuple[Any, ...]
    timeout: float | None = None
    command_line: bool = field(default_factory=COMMAND_LINE.get)  # how its messages should name an option

    @functools.cached_property
    def key(self) -> str:
        text = json.dumps([plain(self.identity), _software()], sort_keys=True, default=_fingerprint)
        return hashlib.sha256(text.encode()).hexdigest()

    @property
    def payload(self) -> bytes:
        return cloudpickle.dumps((self.function, self.arguments, self.command_line))


def saved_rows(journal: PathLike) -> dict[str, Row]:
    rows = {}
    lines = read_bytes(journal).splitlines() if Path(journal).exists() else []
    if lines and not (
        lines[0].startswith(b'{"format": "mkm-journal"') or b'{"format": "mkm-journal"'.startswith(lines[0])
    ):
        raise InputError(f"{journal} is not a journal of results; choose another file")
    for line in lines:
        with contextlib.suppress(ValueError, LookupError, TypeError):  # a kill can cut a line short
            entry = json.loads(line)
            if entry["version"] <= VERSION:
                rows[entry["key"]] = entry["row"]
    return rows


_IDLE: "queue.SimpleQueue[Worker]" = queue.SimpleQueue()


def _on_dask_worker(payload: bytes, timeout: float | None) -> Row:
    """Even there the task gets a process of its own, or a crash would take the Dask worker down."""
    try:
        worker = _IDLE.get_nowait()
    except queue.Empty:
        worker = Worker()
    row = worker.run(payload, timeout)
    _IDLE.put(worker)
    return row


def _on_dask(tasks: dict[int, Task], scheduler: str) -> _Results:
    with connect(scheduler) as client:
        import distributed

        batch = uuid.uuid4().hex
        futures = {
            client.submit(_on_dask_worker, task.payload, task.timeout, key=f"mkm-{batch}-{at}"): at
            for at, task in tasks.items()
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                yield futures[future], future.result()
            except Exception as error:
                yield futures[future], {"status": "crashed", "note": f"Dask lost the task: {error}"}


def _locally(tasks: dict[int, Task], jobs: int) -> _Results:
    workers = [Worker() for _ in range(min(jobs, len(tasks)))]
    idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def run(task: Task) -> Row:
        worker = idle.get()
        try:
            return worker.run(task.payload, task.timeout)
        finally:
            idle.put(worker)

    pool = ThreadPoolExecutor(len(workers))
    try:
        futures = {pool.submit(run, task): at for at, task in tasks.items()}
        for future in as_completed(futures):
            yield futures[future], future.result()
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

    def __call__(self, tasks: Sequence[Task]) -> list[Row]:
        """A row for each task, in order. Failures are not saved, so they are tried again on resuming."""
        if self.jobs < 1:
            raise InputError(f"{option('jobs')} must be at least 1; got {self.jobs}")
        rows: dict[int, Row] = {}
        if self.journal is not None:
            check_writable(self.journal)
            saved = saved_rows(self.journal)
            rows = {at: saved[task.key] for at, task in enumerate(tasks) if task.key in saved}
        report = self.progress or (lambda done, total: None)
        report(len(rows), len(tasks))
        if pending := {at: task for at, task in enumerate(tasks) if at not in rows}:
            results = _on_dask(pending, self.scheduler) if self.scheduler else _locally(pending, self.jobs)
            with contextlib.closing(results):
                for at, row in results:
                    rows[at] = plain(row)
                    if self.journal is not None and row.get("status") not in FAILURES:
                        entry = {"format": "mkm-journal", "version": VERSION, "key": tasks[at].key, "row": rows[at]}
                        append_line(self.journal, json.dumps(entry))
                    report(len(rows), len(tasks))
                    if time.time() >= self.until:
                        break
        return [rows.get(at, {"status": "hung", "note": OUT_OF_TIME}) for at in range(len(tasks))]
