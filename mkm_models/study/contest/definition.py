"""What a study is: its instances, its contestants, and the conditions of every run."""

import math
import numbers
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...core.formulation import Model
from ...errors import InputError
from ...files import PathLike, read_bytes
from ...readers import read_model
from ...solvers import Settings
from ...spelling import option

Function = Callable[..., object]  # of the user's: it builds a model of an instance, or solves the instance
DATA_AXES = ("seed", "labelled", "unlabelled")  # the arguments of `Dataset.hide_labels`


@dataclass(frozen=True)
class ModelFile:
    """It travels with its content, since a worker on another machine does not have the file."""

    name: str
    content: bytes = field(repr=False)

    @classmethod
    def at(cls, path: PathLike) -> "ModelFile":
        return cls(Path(path).name, read_bytes(path))

    def read(self) -> Model:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / self.name
            path.write_bytes(self.content)
            try:
                return read_model(path)
            except InputError as error:
                raise type(error)(str(error).replace(str(path), self.name)) from None


@dataclass(frozen=True)
class Alternatives:
    """One instance as each contestant writes it: a model or a ModelFile, by the contestant's name."""

    models: dict[str, object]


@dataclass(frozen=True)
class Case:
    """`target` is a Problem, a model, a ModelFile, Alternatives, or whatever the user's functions take."""

    instance: str
    target: object
    sample: dict[str, object] = field(default_factory=dict)  # the values of the DATA_AXES that gave it


@dataclass(frozen=True)
class Conditions:
    """The keywords of `solve` that are the same throughout, unless they are swept."""

    time_limit: float
    node_limit: int | None
    gap: float | None
    threads: int
    relax: bool
    options: dict[str, object]
    techniques: dict[str, bool]

    def __post_init__(self) -> None:
        Settings(gap=self.gap, threads=self.threads)
        if not 0 < self.time_limit < math.inf:
            raise InputError(f"{option('time_limit')} must be a positive number of seconds; got {self.time_limit}")
        if self.node_limit is not None:
            require_count("node_limit", self.node_limit)


@dataclass(frozen=True)
class Study:
    """In `formulations` and `methods`, a name without a function is one that the problem's family knows."""

    cases: list[Case]
    formulations: dict[str, Function | None]
    solvers: list[object]  # names, or Pyomo's solver objects
    methods: dict[str, Function | None]
    sweep: Mapping[str, list[object]]
    solver_seeds: int
    permutations: int
    conditions: Conditions
    folder: Path = field(default_factory=Path.cwd)  # where the user's functions run

    def __post_init__(self) -> None:
        require_count("solver_seeds", self.solver_seeds)
        require_count("permutations", self.permutations)
        if not self.cases:
            raise InputError("there is nothing to compare: no problem was given")


def require_count(name: str, value: object) -> None:
    if not isinstance(value, numbers.Integral) or int(value) < 1:
        raise InputError(f"{option(name)} must be a whole number of at least 1; got {value}")
