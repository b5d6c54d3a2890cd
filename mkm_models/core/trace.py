"""The course of a solve: the incumbent, the bound and the nodes against time."""

import contextlib
import math
from collections.abc import Callable, Iterator

from ..clock import Clock
from .solution import Solution, relative_gap

Row = dict[str, float | None]  # the seconds, the objective, the bound and the nodes
QUIET_SECONDS = 0.2  # between two updates of the progress line
RESOLUTION = 0.01  # a bound is recorded again once the elapsed time has grown by this share


class Trace:
    """Collects what methods and solvers report while they run, and keeps the progress line up to date."""

    def __init__(self, clock: Clock, progress: Callable[[str], None] | None = None) -> None:
        self.clock = clock
        self.progress = progress
        self.sense = 1  # -1 for a model that maximises
        self.build_seconds = 0.0
        self.logged_at = 0.0
        self._recorded_at = -math.inf
        self._rows: list[Row] = []
        self._latest: Row = {"objective": None, "bound": None, "nodes": None}
        self._stage = "solving"
        self._shown_at = -math.inf

    def say(self, stage: str) -> None:
        self._stage = stage
        self._show()

    @contextlib.contextmanager
    def during(self, stage: str) -> Iterator[None]:
        """A stage within another, which is shown again afterwards."""
        outer = self._stage
        self.say(stage)
        yield
        self.say(outer)

    def note(self, objective: float | None = None, bound: float | None = None, nodes: int | None = None) -> bool:
        """Only improvements count, so a caller may report whatever it has. Returns whether this made a new row."""
        better_point = self._improve("objective", objective, self.sense)
        better_bound = self._improve("bound", bound, -self.sense)
        if nodes is not None:
            self._latest["nodes"] = max(int(nodes), self._latest["nodes"] or 0)
        now = self.clock.elapsed
        due = now > self._recorded_at * (1 + RESOLUTION)
        news = better_point or (better_bound and due)
        if news:
            self._recorded_at = now
            self._rows.append({"seconds": now, **self._latest})
        if now > self._shown_at + QUIET_SECONDS:
            self._show()
        return news

    def _improve(self, name: str, value: float | None, direction: int) -> bool:
        best = self._latest[name]
        if value is None or not math.isfinite(value) or (best is not None and direction * (value - best) >= 0):
            return False
        self._latest[name] = float(value)
        return True

    def _show(self) -> None:
        if self.progress is None:
            return
        objective = self._latest["objective"]
        bound = self._latest["bound"]
        figures = {"incumbent": objective, "bound": bound}
        parts = [f"{name} {value:.6g}" for name, value in figures.items() if value is not None]
        if objective is not None and bound is not None:
            parts.append(f"gap {relative_gap(objective, bound):.2%}")
        self._shown_at = self.clock.elapsed
        self.progress(f"{self._stage}: {', '.join(parts)}" if parts else self._stage)

    def rows(self, solution: Solution) -> list[Row]:
        """The trace, ending at the solution's figures. No row claims more than the final check has confirmed."""

        def at_most(value: float | None, final: float | None, direction: int) -> float | None:
            return None if value is None or final is None else direction * min(direction * value, direction * final)

        rows = [
            row
            | {"objective": at_most(row["objective"], solution.objective, -self.sense)}
            | {"bound": at_most(row["bound"], solution.bound, self.sense)}
            for row in self._rows
        ]
        last: Row = {"objective": solution.objective, "bound": solution.bound, "nodes": solution.nodes}
        return [*rows, {"seconds": solution.seconds["total"], **last}]
