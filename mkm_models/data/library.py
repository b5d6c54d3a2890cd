"""The bundled benchmark instances: fixed rows, parameters, credit, and the best known objective."""

import functools
from dataclasses import dataclass
from pathlib import Path

from ..files import stored

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the top-level folder inside the package.
FOLDER = _PACKAGE / "_instances" if (_PACKAGE / "_instances").is_dir() else _PACKAGE.parent / "instances"
VERSION = 1


@dataclass(frozen=True)
class Instance:
    """`status` is "proven" or "best known"; `difficulty` is trivial, easy, hard or open."""

    name: str
    model: str
    file: str
    parameters: dict[str, object]
    credit: str
    objective: float
    bound: float | None
    status: str
    difficulty: str

    @property
    def path(self) -> Path:
        return FOLDER / self.file


def read_library(path: Path) -> dict[str, Instance]:
    with stored(path, "library", VERSION) as record:
        return {entry["name"]: Instance(**entry) for entry in record["instances"]}


@functools.cache
def instances() -> dict[str, Instance]:
    """List the benchmark library.

    Returns:
        Each instance by its name, with its model, parameters, credit, objective and status.
    """
    return read_library(FOLDER / "library.json")
