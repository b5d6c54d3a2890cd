"""The one way from a problem to an exact method.

A method knows nothing of data, kernels or options. It takes a *task*, which is plain numbers, and finds *candidates*.
A *reduction* restates one problem as such a task, and turns a candidate back into a point of the problem. The search
and the checker of its certificate get their task from the same reduction, and share nothing else.
"""

import abc
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Generic, TypeVar

from ..errors import InputError
from ..methods.checking.walk import Checker
from ..methods.driver.trees import Search
from .problem import P, Point

Task = TypeVar("Task")
Candidate = TypeVar("Candidate")


@dataclass(frozen=True, eq=False)
class Reduction(abc.ABC, Generic[P, Task]):
    """A problem as the task of a method that can prove a bound on it.

    Attributes:
        problem: The problem.
        incumbent: The best point that is known. A task may leave out the answers that are worse.
        choices: What an earlier search chose, such as its axes, as its checkpoint or certificate states it.
        seed: For a search that draws random numbers.
    """

    kind: ClassVar[str]  # the name of the task in a certificate
    on_features: ClassVar[bool] = False  # the task rests on a factor of the kernel, which is truncated
    problem: P
    incumbent: Point | None = None
    choices: Mapping[str, object] = field(default_factory=dict)
    seed: int = 0

    def require_fit(self) -> None:
        """Raise an InputError that names the cause, if the method cannot take this problem. This must be cheap."""

    def unfit(self) -> str | None:
        """Why the method cannot take this problem, or None if it can."""
        try:
            self.require_fit()
        except InputError as cause:
            return str(cause)
        return None

    @property
    @abc.abstractmethod
    def task(self) -> Task:
        """The problem as plain numbers. Its optimum is the problem's."""

    @abc.abstractmethod
    def checker(self, objective: float, needed: float) -> Checker:
        """What tests a certificate, which sets out to prove the bound `needed` for an answer of this `objective`."""

    def corrected(self, bound: float, objective: float) -> float:
        """What a bound on the task proves of the problem, given the incumbent's `objective`.

        The rounding of the kernel is not counted here, since `Problem.bound_error` takes that off every bound.
        """
        return bound


class TreeReduction(Reduction[P, Task], Generic[P, Task, Candidate]):
    """A reduction whose task is solved by a tree search on the driver."""

    share_of_gap: ClassVar[float] = 0.5  # that the search may use; the rest is room for correcting its bound
    stage: ClassVar[str] = "searching"  # for the progress line

    @staticmethod
    def load() -> None:
        """Import and compile whatever the search needs. It runs in a thread, so that a time limit holds meanwhile."""

    @abc.abstractmethod
    def search(self) -> Search[Point]:
        """The tree of the `task`, which has its candidates valued by `judge`."""

    @abc.abstractmethod
    def lift(self, found: Candidate) -> Point:
        """The point of the problem that a candidate leads to."""

    def judge(self, found: Candidate) -> tuple[float, Point]:
        """The lifted point with its objective from the data, so that no error of a search can make an incumbent."""
        point = self.lift(found)
        return self.problem.value_if_feasible(point), point
