"""A tree search under the terms of a run: its threads or cluster, its checkpoint, its certificate and its trace."""

import contextlib
from collections.abc import Iterator
from functools import partial

from ...methods.driver.loop import Driver
from ...methods.driver.trees import Search
from ...methods.driver.workers import Cluster, Threads, Workers
from ..problem import Point
from ..run import Attempt, Run


@contextlib.contextmanager
def driving(search: Search[Point], attempt: Attempt, run: Run, share_of_gap: float = 0.5) -> Iterator[Driver[Point]]:
    """A driver that starts from the attempt's point. Afterwards the attempt has its point and its nodes.

    The search uses only a share of the gap, so that recomputing the objective and the bound cannot undo a proof.
    """
    logs_nodes, threads, problem = run.leaves is not None, run.settings.threads or 1, attempt.problem
    if run.client is not None:
        workers: Workers = Cluster(search, logs_nodes, run.client)
    else:
        workers = Threads(search, logs_nodes, threads) if threads > 1 else Workers(search, logs_nodes)
    saved = None if run.checkpoint is None else run.checkpoint.take(attempt.method)
    watch = partial(run.report, method=attempt.method)
    driver = Driver(search, share_of_gap * run.settings.target, watch, run.leaves, workers, run.checkpoint, saved)
    with contextlib.closing(driver):
        if problem is not None and attempt.point is not None:
            driver.offer(problem.objective(attempt.point), attempt.point)
        yield driver
    attempt.offer(driver.progress.answer)
    attempt.nodes, attempt.record["work"] = driver.progress.nodes, driver.progress.work
    attempt.certified = driver.progress.finished
    attempt.cut_short = not driver.progress.finished
