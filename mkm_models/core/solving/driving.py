"""A tree search for an attempt: it starts from the attempt's point, and reports to the run's trace."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...methods.driver.loop import Driver
from ...methods.driver.terms import drive
from ...methods.driver.trees import Search
from ..problem import Point
from ..run import Attempt, Run
from ..stored.numbers import stored_point


@contextlib.contextmanager
def driving(search: Search[Point], attempt: Attempt, run: Run, share_of_gap: float = 0.5) -> Iterator[Driver[Point]]:
    """A driver under the run's terms. Afterwards the attempt has its point and its nodes.

    The search uses only a share of the gap, so that recomputing the objective and the bound cannot undo a proof.
    """
    watch = partial(run.report, method=attempt.method)
    terms = replace(run.terms, threads=run.settings.threads or 1, watch=watch)
    with drive(search, share_of_gap * run.settings.target, terms, attempt.method, stored_point) as driver:
        if attempt.problem is not None and attempt.point is not None:
            driver.offer(attempt.problem.objective(attempt.point), attempt.point)
        yield driver
    attempt.offer(driver.progress.answer)
    attempt.nodes = driver.progress.nodes
    attempt.record["work"] = driver.progress.earlier_work + driver.progress.work
    attempt.certified = driver.progress.finished
    attempt.cut_short = not driver.progress.finished
