"""A file from which a tree search goes on: its open subtrees, its best point, and where its certificate stands."""

import math
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from ...clock import Clock
from ...errors import InputError
from ...files import PathLike, check_writable, plain, stored, to_json, write
from ...methods.driver.loop import Progress
from ...methods.driver.trees import Search, Subtree
from ...spelling import option
from ..problem import Point, Problem
from .certificate import Leaves, identity_of
from .numbers import stored_point

FORMAT, VERSION = "checkpoint", 1
SECONDS_BETWEEN = 20.0  # two saves


def leaves_beside(path: PathLike) -> Path:
    return Path(f"{path}.leaves")


class Checkpoint:
    """`method` is the one whose search the file holds, if any, and `preamble` has the choices that it rests on."""

    def __init__(self, path: PathLike, problem: Problem, gap: float) -> None:
        check_writable(path)
        self.path, self.problem, self.gap, self._clock = Path(path), problem, gap, Clock()
        self.method: str | None = None
        self.preamble: dict[str, Any] = {}
        self.leaves: Leaves | None = None
        self.failure: str | None = None  # of the last save
        self._progress: Progress[Point] | None = None
        self._tree: dict[str, Any] | None = None
        if self.path.exists():
            with stored(path, FORMAT, VERSION) as record:
                self._refuse_another(record)
                self.method, self.preamble, self._progress = record["method"], record["preamble"], _progress(record)
                if (tree := record["certificate"]) is not None:
                    pieces = [(tuple(key), int(offset), int(length)) for key, offset, length in tree["pieces"]]
                    self._tree = {"kind": tree["kind"], "size": int(tree["size"]), "pieces": pieces}

    def _refuse_another(self, record: dict[str, Any]) -> None:
        problem, cause = self.problem, None
        if record["model"] != problem.name:
            cause = f"the model {record['model']}"
        elif record["data"]["sha256"] != problem.data.digest:
            cause = "other rows, labels or scaling"
        elif differing := problem.differences(record["parameters"]):
            cause = ", ".join(f"{name} = {value}" for name, value in differing.items())
        elif record["gap"] > self.gap:
            cause = f"the looser gap {record['gap']:g}"
        if cause:
            raise InputError(f"{self.path} is a checkpoint of another problem, with {cause}; choose another file")

    def keep(self, leaves: Leaves) -> None:
        """Save the certificate's tree too, and give `leaves` what it held at the last save."""
        self.leaves = leaves
        if self._progress is None:
            return
        if self._tree is None or leaves.secure() < self._tree["size"]:
            cause = "was written without one" if self._tree is None else f"needs all of {leaves_beside(self.path)}"
            raise InputError(f"there can be no {option('certificate')}: the checkpoint {self.path} {cause}")
        leaves.kind, leaves.preamble, leaves.pieces = self._tree["kind"], self.preamble, self._tree["pieces"]

    def take(self, method: str) -> Progress[Point] | None:
        """What was saved, for the method that is about to run."""
        progress, self._progress, self.method, self.preamble = self._progress, None, method, {}
        return progress

    def is_due(self) -> bool:
        return self._clock.elapsed >= SECONDS_BETWEEN

    def save(self, search: Search[Any], progress: Progress[Any]) -> None:
        """A full disk must not end the search. The last checkpoint then stays as it is."""
        record = {"format": f"mkm-{FORMAT}", "version": VERSION, **identity_of(self.problem), "gap": self.gap}
        record |= {"method": self.method, "preamble": search.preamble(), **vars(progress), "certificate": None}
        record["answer"] = progress.answer and vars(progress.answer)
        record["open"] = [(bound, key, state[: search.lasting]) for bound, key, state in progress.open]
        try:
            if (leaves := self.leaves) is not None:
                record["certificate"] = {"kind": leaves.kind, "size": leaves.secure(), "pieces": leaves.pieces}
            write(self.path, to_json(plain(record)))
            self.failure = None
        except InputError as error:
            self.failure = f"the checkpoint is out of date: {error}"
        self._clock = Clock()


def _progress(record: dict[str, Any]) -> Progress[Point]:
    kinds: dict[str, Any] = {item.name: item.type for item in fields(Progress) if item.type in (int, float, bool)}
    numbers = {name: kind(record[name]) for name, kind in kinds.items()}
    if any(map(math.isnan, numbers.values())):
        raise ValueError("a number is missing")
    return Progress(
        **numbers,
        answer=record["answer"] and stored_point(record["answer"]),
        passes=[(float(threshold), int(work)) for threshold, work in record["passes"]],
        open=[Subtree(float(bound), tuple(key), tuple(map(np.array, state))) for bound, key, state in record["open"]],
    )
