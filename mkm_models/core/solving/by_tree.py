"""The one runner of all tree methods.

A method is a reduction and a *strategy*. The reduction holds all that a proof rests on. The strategy only says when to
run which heuristic, and for how long to search, so it can make a proof faster or slower, but never false.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

from ...methods.driver.loop import Driver
from ...spelling import option
from ..family import Method
from ..problem import Point, Problem
from ..reduction import TreeReduction
from ..run import Attempt, Run
from .by_model import quick_attempt
from .compiler import COMPILING, ready
from .driving import driving

R = TypeVar("R", bound=TreeReduction)
Strategy = Callable[[R, Attempt, Run], Attempt]  # it fills in the attempt, which comes with no point and no bound


@contextlib.contextmanager
def searching(reduction: TreeReduction, attempt: Attempt, run: Run) -> Iterator[Driver[Point]]:
    """The driver of the reduction's tree. Afterwards the attempt has the best point, and the bound that is proven."""
    run.say(reduction.stage)
    with driving(reduction.search(), attempt, run, reduction.share_of_gap) as driver:
        yield driver
    attempt.exhausted = driver.progress.finished
    bound = reduction.corrected(driver.bound, driver.progress.objective)
    attempt.prove(bound, reduction.on_features)


def plain_search(reduction: TreeReduction, attempt: Attempt, run: Run) -> Attempt:
    """The strategy with no heuristic: one pass of the tree, from the user's start if there is one."""
    attempt.offer(run.start)
    with searching(reduction, attempt, run) as driver:
        driver.dive(run.work, run.clock)
        driver.deepen(run.work, run.clock)
    return attempt


def tree_method(name: str, reduction: type[R], strategy: Strategy[R] = plain_search, *, ranks: bool = False) -> Method:
    """A method that searches a tree. It gets time limits, threads, Dask, checkpoints and certificates from the driver.

    Args:
        name: What `--method` calls it.
        reduction: The class that restates the problem for it.
        strategy: When to run which heuristic, around one or more uses of `searching`.
        ranks: Whether the strategy honours `run.best`.

    Returns:
        The method, for a family's list.
    """

    def solve(problem: Problem, run: Run) -> Attempt:
        reduced = reduction(problem, choices=run.terms.saved_preamble(name), seed=run.seed)
        if not ready(run, reduction.load):
            return quick_attempt(problem, run, COMPILING)
        attempt = strategy(reduced, Attempt.by_method(problem, name, None, lazy_model=True), run)
        if attempt.exhausted and not attempt.closes(run):
            attempt.doubts.append(f"rounding error keeps the search from a proof; use {option('scale')}")
        return attempt

    return Method(name, solve, certifies=True, load=reduction.load, ranks=ranks, is_tree=True, reduction=reduction)
