"""The state of a search between two jobs, and its form in a checkpoint."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

import numpy as np

from ...files import Json, Record, plain
from .trees import Subtree, T


class Pass(NamedTuple):
    """A finished walk through the whole tree."""

    threshold: float
    work: int


@dataclass
class Progress(Generic[T]):
    """All that a search knows. Between two jobs, a copy of it is enough to go on from."""

    proven: float  # the bound from the finished passes
    objective: float = math.inf  # of the incumbent
    answer: T | None = None  # the incumbent
    nodes: int = 0
    work: int = 0  # in this run
    earlier_work: int = 0  # in the runs that it has resumed
    finished: bool = False  # the tree is exhausted, so more work cannot change the answer
    passes: list[Pass] = field(default_factory=list)
    # Of the present pass:
    threshold: float = math.inf
    allowed: float = 0.0  # the work after which it is begun again with a lower threshold; 0 for a dive
    began_at: int = 0  # the `work` at its start
    leaf_bound: float = math.inf  # the least bound of its leaves
    open: list[Subtree] = field(default_factory=list)  # a heap

    def as_record(self, lasting: int | None) -> Record:
        """With only the first `lasting` arrays of each state."""
        return plain(
            {
                "proven": self.proven,
                "objective": self.objective,
                "answer": vars(self.answer) if dataclasses.is_dataclass(self.answer) else self.answer,
                "nodes": self.nodes,
                "work": self.earlier_work + self.work,
                "finished": self.finished,
                "passes": self.passes,
                "threshold": self.threshold,
                "allowed": self.allowed,
                "began_at": self.earlier_work + self.began_at,
                "leaf_bound": self.leaf_bound,
                "open": [(bound, key, state[:lasting]) for bound, key, state in self.open],
            }
        )


def _number(saved: Json) -> float:
    if math.isnan(float(saved)):
        raise ValueError("a number is missing")
    return float(saved)


def _array(saved: Json) -> np.ndarray:
    """An array of whole numbers stays one. In any other, infinity was saved as a word."""
    array = np.array(saved)
    return array if array.dtype.kind in "bi" else np.array(saved, float)


def restored_progress(record: Record, restore: Callable[[Json], T]) -> Progress[T]:
    """From `Progress.as_record`. `restore` makes an answer from its record."""
    earlier_work = int(record["work"])
    return Progress(
        proven=_number(record["proven"]),
        objective=_number(record["objective"]),
        answer=None if record["answer"] is None else restore(record["answer"]),
        nodes=int(record["nodes"]),
        earlier_work=earlier_work,
        finished=bool(record["finished"]),
        passes=[Pass(_number(threshold), int(work)) for threshold, work in record["passes"]],
        threshold=_number(record["threshold"]),
        allowed=_number(record["allowed"]),
        began_at=int(record["began_at"]) - earlier_work,
        leaf_bound=_number(record["leaf_bound"]),
        open=[Subtree(_number(bound), tuple(key), tuple(map(_array, state))) for bound, key, state in record["open"]],
    )
