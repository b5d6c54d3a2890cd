"""The solver `switch` when it is named, and its share of the time when no solver is.

On some models `switch` is a hundred times as fast as SCIP, on others it stalls, and nothing tells which beforehand. So
it has a short turn alone. If that gives no proof, SCIP starts from its incumbent, and `switch` goes on beside it for a
share of the time, which is larger while its bound keeps up. The first to finish ends the other. If the user allows only
one thread, the two take turns.
"""

import sys
import threading
from dataclasses import replace
from typing import NamedTuple, cast

from ... import solvers
from ...clock import Clock
from ...errors import InputError, MKMError, SolverError
from ...limits import DEFAULT_GAP
from ...solvers import switch
from ...solvers.base import Outcome, Result, Stop
from ...standard import Form
from ..attempt import ModelAttempt
from ..run import Run
from ..solution import relative_gap
from ..trace import Trace
from .compiler import COMPILING, ready
from .one_solve import solve_form

NAME = "switch"
FIRST_TURN_SHARE = 0.5  # of a time limit, at most
BEFORE_LOADING_SECONDS = 0.2  # that the other solver has alone, if the machine code of `switch` is still on disk
BEFORE_COMPILING_SECONDS = 3.0  # and if it has yet to be compiled
NAP_SECONDS = 0.01


class Share(NamedTuple):
    first_turn_seconds: float
    beside: float  # of the time in which the other solver runs


EQUAL = 1.0
OF_ANY_MODEL = Share(0.25, 0.25)  # so that it costs at most 0.25 s and a quarter more, where its bound lags
OF_OUR_MODELS = Share(5.0, EQUAL)  # their relaxations are weak, so here it is the likely winner


def is_named(run: Run) -> bool:
    return run.solver is not None and run.solver.name == NAME


def has_a_share(form: Form, run: Run) -> bool:
    """Not if the request has something that is meant for another solver."""
    settings = run.settings
    is_for_another = run.separate or run.cuts or settings.options or settings.node_limit is not None
    return run.solver is None and not is_for_another and form.discrete and switch.unfit(form) is None


def solve(form: Form, run: Run, **changes: object) -> ModelAttempt:
    """On the run's terms: with its certificate, checkpoint and cluster."""
    solvers.choose(form, run.solver)
    if run.terms.needs_driver and run.separate is not None:
        raise InputError("with lazy rows `switch` solves many models, so there is no one search to keep or to prove")
    if not ready(run, switch.load):
        run.clock.give_up()
        outcome = Outcome(Stop.LIMIT, "not compiled in time")
        return ModelAttempt.of_model(form, Result(NAME, "", "unknown", None, None, None, 0.0, [COMPILING], outcome))
    attempt = solve_form(form, run, terms=run.terms, **_own(changes))
    attempt.certified = _is_decided(attempt, run)
    return attempt


def _own(changes: dict[str, object]) -> dict[str, object]:
    """The rest is tuning for other solvers."""
    return {name: value for name, value in changes.items() if name in ("start", "watch")}


def _is_decided(attempt: ModelAttempt, run: Run) -> bool:
    if attempt.objective is None or attempt.bound is None:
        return attempt.verdict is not None
    return relative_gap(attempt.objective, attempt.bound) <= run.settings.target


def solve_with_a_share(meant: Form, written: Form, run: Run, **changes: object) -> list[tuple[ModelAttempt, Form]]:
    """`switch` gets the form `meant`, and the usual solver gets `written`.

    Returns the attempt that decided the model, or else all of them, each with the form that it is about.
    """
    on_switch = replace(run, solver=solvers.solver_named(NAME))
    share = OF_ANY_MODEL if meant is written else OF_OUR_MODELS
    found: list[tuple[ModelAttempt, Form]] = []
    is_at_hand = "numba" in sys.modules and switch.is_compiled()
    if is_at_hand and ready(run, switch.load):
        turn = replace(on_switch, clock=run.clock.share(FIRST_TURN_SHARE, share.first_turn_seconds))
        first = _tried(meant, turn, _own(changes))
        if first is not None and (_is_decided(first, run) or run.clock.expired):
            return [(first, meant)]
        if first is not None:
            found.append((first, meant))
            changes |= {} if first.values is None else {"start": first.values}
    race = _Race(run.clock)
    beside = _Beside(meant, replace(on_switch, clock=race), changes.get("start"), share, is_at_hand)
    beside.start()
    usual = None
    try:
        watch = beside.lending_from(cast("solvers.Watch | None", changes.get("watch")))
        usual = solve_form(written, replace(run, clock=race), **changes | {"watch": watch})
    except SolverError as error:
        failure = str(error)
    finally:
        last = beside.finish()
    if last is not None and _is_decided(last, run):
        return [(last, meant)]
    if usual is None:
        alone = solve(meant, on_switch, **changes)
        alone.doubts.append(failure)
        return [(alone, meant)]
    if _is_decided(usual, run):
        return [(usual, written)]
    return [(usual, written), *found, *([] if last is None else [(last, meant)])]


def _tried(form: Form, run: Run, changes: dict[str, object]) -> ModelAttempt | None:
    """The user did not ask for `switch`, so its failure must not cost them the other solver's answer."""
    try:
        return solve_form(form, run, **changes)
    except (MKMError, MemoryError):
        return None


class _Race(Clock):
    """The clock of two solvers. Once it is over, both stop as they would at Ctrl-C."""

    def __init__(self, parent: Clock) -> None:
        super().__init__(parent.remaining, parent)
        self.is_over = threading.Event()

    @property
    def interrupted(self) -> bool:
        return self.is_over.is_set() or super().interrupted


class _Beside(threading.Thread):
    """`switch` in a thread of its own, which sleeps whenever it has had its share.

    If the two solvers take turns, it wakes only when the other reports its progress, and that one waits meanwhile.
    """

    def __init__(self, form: Form, run: Run, start: object, share: Share, had_a_turn: bool) -> None:
        super().__init__(daemon=True)
        assert isinstance(run.clock, _Race)
        self._race = run.clock
        self._form = form
        self._run = replace(run, settings=replace(run.settings, log=False), trace=Trace(run.clock))
        self._changes = {"start": start, "watch": self._keep_to_share}
        self._share = share
        self._had_a_turn = had_a_turn
        self._searching = threading.Lock()
        self._takes_turns = run.settings.threads == 1
        self._is_asleep = threading.Event()
        self._has_turn = threading.Event()
        self._used = 0.0  # seconds, before its present turn
        self._woke_at = 0.0
        self._own_bound: float | None = None
        self._bound_of_other: float | None = None
        self._attempt: ModelAttempt | None = None

    def _is_needed(self) -> bool:
        """Loading and compiling are not begun for a model that the other solver finishes meanwhile."""
        if self._had_a_turn:
            return True
        if self._race.is_over.wait(BEFORE_LOADING_SECONDS):
            return False
        return switch.is_compiled() or not self._race.is_over.wait(BEFORE_COMPILING_SECONDS)

    def run(self) -> None:
        if not self._is_needed() or not ready(self._run, switch.load):
            return
        with self._searching:
            self._sleep()
            if self._race.expired:
                return
            self._attempt = _tried(self._form, self._run, self._changes)
        if self._attempt is not None and _is_decided(self._attempt, self._run):
            self._race.is_over.set()

    def _keeps_up(self) -> bool:
        """Whether its bound is as good as the other solver's, whose relaxation has then gained nothing."""
        own = self._own_bound
        other = self._bound_of_other
        if own is None or other is None:
            return False
        return self._form.sense * (other - own) <= DEFAULT_GAP * max(1, abs(other))

    def _is_due(self, used: float) -> bool:
        """Whether it has had less than its share."""
        allowance = 0.0 if self._had_a_turn else self._share.first_turn_seconds
        seconds_of_other = self._race.elapsed - used if self._takes_turns else self._race.elapsed
        share = EQUAL if self._keeps_up() else self._share.beside
        return used <= allowance + share * seconds_of_other

    def _sleep(self) -> None:
        if self._takes_turns:
            self._has_turn.clear()
            self._is_asleep.set()
            while not self._race.expired and not self._has_turn.wait(NAP_SECONDS):
                continue
        else:
            while not self._race.expired and not self._is_due(self._used):
                self._race.is_over.wait(NAP_SECONDS)
        self._woke_at = self._race.elapsed

    def _keep_to_share(self, objective: float | None, bound: float | None, nodes: int | None) -> None:
        if objective is not None:  # with no incumbent, equal bounds may only mean that any solution will do
            self._own_bound = bound
        used = self._used + self._race.elapsed - self._woke_at
        if not self._is_due(used):
            self._used = used
            self._sleep()

    def lending_from(self, watch: solvers.Watch | None) -> solvers.Watch:
        """The other solver's `watch`, in which it also gives `switch` the turns that are due."""

        def lend(objective: float | None, bound: float | None, nodes: int | None) -> None:
            if watch is not None:
                watch(objective, bound, nodes)
            if bound is not None and nodes:  # before its root, it has not solved its relaxation
                self._bound_of_other = bound
            if self._is_asleep.is_set() and self._is_due(self._used):
                self._is_asleep.clear()
                self._has_turn.set()
                while self.is_alive() and not self._race.expired and not self._is_asleep.wait(NAP_SECONDS):
                    continue

        return lend

    def finish(self) -> ModelAttempt | None:
        """Stop it, and give what it has found. This waits for the search, and never for the compiler."""
        self._race.is_over.set()
        with self._searching:
            return self._attempt
