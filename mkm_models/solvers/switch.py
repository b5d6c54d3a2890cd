"""`switch`, our own search for models whose binaries switch rows."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from .._version import __version__
from ..clock import Clock
from ..errors import UnsupportedError
from ..methods.driver.terms import drive
from ..methods.driver.trees import Limit
from ..methods.switch.inequalities import core_columns, inequalities_of, slacks_of
from ..methods.switch.task import NO_TERMS, Switching
from ..standard import Form, switches
from .base import Outcome, Settings, Stop, bad_option, finite

MOST_VARIABLES = 2000  # that are continuous and not slacks; the basis is dense in them
OPTIONS = ("cutoff", "work")


def version() -> str:
    return f"mkm-models {__version__}"


def unfit(form: Form) -> str | None:
    """Why `switch` cannot take the model, or None."""
    reason = switches.unfit(form)
    if reason is not None or form.size - form.integer.sum() <= MOST_VARIABLES:
        return reason
    task = switches.task_of(form)
    count = int(core_columns(task, slacks_of(task, inequalities_of(task))).sum())
    if count > MOST_VARIABLES:
        return f"it has {count:,} continuous variables that are not slacks, and the most is {MOST_VARIABLES:,}"
    return None


def is_compiled() -> bool:
    """Whether a first solve would begin without waiting for the compiler."""
    from ..methods.switch import search

    return search.is_compiled()


def load() -> None:
    """Load the machine code, or compile it."""
    from ..methods.switch.search import SwitchSearch

    no_rows = np.zeros(0)
    task = Switching(
        objective_terms=NO_TERMS,
        cost=np.ones(1),
        constant=0.0,
        matrix=sparse.csr_matrix((0, 1)),
        row_lower=no_rows,
        row_upper=no_rows,
        lower=np.zeros(1),
        upper=np.ones(1),
        binary=np.ones(1, bool),
        indicator=np.zeros(0, int),
        indicator_value=np.zeros(0, int),
    )
    SwitchSearch(task).completed(np.zeros(1), 0.0, Clock())


def _options(settings: Settings) -> dict[str, float]:
    options = {}
    for key, value in settings.merged("switch", {}).items():
        try:
            options[key] = float(value)
        except (TypeError, ValueError):
            raise bad_option("switch", key, value) from None
        if key not in OPTIONS or math.isnan(options[key]):
            raise bad_option("switch", key, value)
    return options


class _Log:
    """A line of progress for each new incumbent, and otherwise one a second."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._shown: tuple[int, float | None] | None = None

    def __call__(self, objective: float | None, bound: float | None, nodes: int) -> None:
        seconds = self._clock.elapsed
        if self._shown != (int(seconds), objective):
            self._shown = (int(seconds), objective)
            best, proven = ("-" if value is None else f"{value:.8g}" for value in (objective, bound))
            print(f"switch {seconds:8.2f} s {nodes:12,} nodes   incumbent {best:>14}   bound {proven:>14}", flush=True)


def solve(form: Form, settings: Settings, clock: Clock) -> Outcome:
    from ..methods.switch.search import SwitchSearch, run

    reason = unfit(form)
    if reason is not None:
        raise UnsupportedError(f"switch cannot solve this {form.kind}: {reason}")
    options = _options(settings)
    most_nodes = math.inf if settings.node_limit is None else settings.node_limit
    cutoff = form.sense * options.get("cutoff", form.sense * math.inf)
    search = SwitchSearch(switches.task_of(form), cutoff, most_nodes)
    own_clock = clock.share(1.0)
    log = _Log(clock)

    def watch(objective: float, bound: float, nodes: int) -> None:
        if nodes >= most_nodes:
            own_clock.give_up()
        state = (finite(form.sense * objective), finite(form.sense * min(bound, objective)), nodes)
        if settings.log:
            log(*state)
        if settings.watch is not None:
            settings.watch(*state)

    gap = settings.target / 2
    terms = replace(settings.terms, threads=settings.threads or settings.terms.threads, watch=watch)
    with drive(search, gap, terms, "switch") as driver:
        if settings.start is not None:
            found = search.completed(settings.start, gap, own_clock)
            driver.offer(found.objective, found.answer)
        run(driver, search, options.get("work", math.inf), own_clock)

    progress = driver.progress
    if progress.objective == -math.inf:
        return Outcome(Stop.UNBOUNDED, "unbounded", nodes=progress.nodes)
    if progress.finished and driver.bound == math.inf and progress.answer is None:
        return Outcome(Stop.INFEASIBLE, "infeasible", nodes=progress.nodes)
    bound = finite(form.sense * min(driver.bound, progress.objective))
    outcome = Outcome(Stop.CONVERGED, "the tree is exhausted", progress.answer, bound, nodes=progress.nodes)
    if not progress.finished and progress.nodes >= most_nodes:
        return replace(outcome, stop=Stop.NODE_LIMIT, message="node limit")
    if not progress.finished:
        return replace(outcome, stop=Stop.LIMIT, message="the time or the work ran out")
    if math.isfinite(cutoff) and progress.objective >= cutoff:
        return replace(outcome, stop=Stop.LIMIT, message="nothing is better than the cutoff")
    if driver.bound < Limit(settings.target)(progress.objective):
        outcome.warnings.append("rounding error kept switch from closing some nodes; scale the model")
    return outcome
