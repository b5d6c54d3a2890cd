"""A study's values from an archive. Only the kinds in `CODE_KINDS` run any of its code."""

import json
import pkgutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...api import make_problem
from ...errors import InputError
from ...files import read_bytes
from ..contest.definition import Alternatives, ModelFile
from ..task import Row
from . import datasets
from .folder import inside

CODE_KINDS = ("script", "import", "object")
_COLLECTIONS: dict[str, Callable[[list], object]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": dict,
    "range": lambda items: range(*items),
}


def code_in(packed: object, folder: Path) -> Iterator[Row]:
    """Each value that would run code, those in the data files included."""
    if isinstance(packed, dict):
        if packed.get("kind") in CODE_KINDS:
            yield packed
        if packed.get("kind") == "stored" and isinstance(packed.get("file"), str):
            yield from code_in(json.loads(read_bytes(inside(folder, packed["file"]))), folder)
        packed = list(packed.values())
    if isinstance(packed, list):
        for item in packed:
            if isinstance(item, dict | list):
                yield from code_in(item, folder)


def _rebuilt(
    make: Callable[..., Any], arguments: tuple, state: Any = None, items: list | None = None, pairs: list | None = None
) -> object:
    """An object from the recipe that `__reduce_ex__` gave, as `copy` makes it."""
    made = make(*arguments)
    if state is not None and hasattr(made, "__setstate__"):
        made.__setstate__(state)
    elif state is not None:
        for part in state if isinstance(state, tuple) else [state]:
            for name, value in (part or {}).items():
                object.__setattr__(made, name, value)
    for item in items or []:
        made.append(item)
    for key, value in pairs or []:
        made[key] = value
    return made


class Unpacker:
    """`scripts` has the text of each script that may run, which is the text that the user was shown."""

    def __init__(self, folder: Path, code: dict[str, Row], scripts: dict[str, str] | None) -> None:
        self._folder = folder
        self._code = code
        self._scripts = scripts
        self._defined: dict[str, object] = {}
        self._unfilled: list[tuple[dict[str, object], Row]] = []

    def unpack(self, packed: object) -> object:
        """Functions get the names that they use at the end, so that they may use one another."""
        value = self._unpack(packed)
        while self._unfilled:
            namespace, uses = self._unfilled.pop()
            namespace.update(self._values(uses))
        return value

    def _values(self, packed: Row) -> Row:
        return {name: self._unpack(value) for name, value in packed.items()}

    def _list(self, packed: list[object]) -> list:
        return [self._unpack(item) for item in packed]

    def _unpack(self, packed: object) -> object:
        if isinstance(packed, list):
            return self._list(packed)
        if not isinstance(packed, dict):
            return packed
        if packed["kind"] in CODE_KINDS:
            return self._run(packed)
        if packed["kind"] in _COLLECTIONS:
            return _COLLECTIONS[packed["kind"]](self._list(packed["items"]))
        return self._from_file(packed) if "file" in packed else self._from_parts(packed)

    def _from_parts(self, packed: Row) -> object:
        match packed["kind"]:
            case "float":
                return float(packed["value"])
            case "bytes":
                return bytes.fromhex(packed["value"])
            case "array":
                return np.fromiter(self._list(packed["items"]), packed["type"]).reshape(packed["shape"])
            case "series":
                index = pd.Index(self._list(packed["index"]))
                return pd.Series(self._list(packed["items"]), index, name=self._unpack(packed["name"]))
            case "frame":
                frame = pd.DataFrame(dict(enumerate(self._list(packed["items"]))))
                frame.index = pd.Index(self._list(packed["index"]))
                return frame.set_axis(pd.Index(self._list(packed["name"])), axis=1)
            case "alternatives":
                return Alternatives(self._values(packed["models"]))
            case "problem":
                return make_problem(packed["model"], self._unpack(packed["data"]), **self._values(packed["parameters"]))  # type: ignore[arg-type]
        raise ValueError(f"a value of the unknown kind {packed['kind']!r}")

    def _from_file(self, packed: Row) -> object:
        path = inside(self._folder, packed["file"])
        match packed["kind"]:
            case "path":
                return str(path) if packed["as_text"] else path
            case "stored":
                return self._unpack(json.loads(read_bytes(path)))
            case "dataset":
                return datasets.from_csv(read_bytes(path).decode(), packed, self._unpack(packed["test"]))  # type: ignore[arg-type]
            case "model file":
                return ModelFile.at(path)
            case "model":
                return ModelFile.at(path).read()
        raise ValueError(f"a file of the unknown kind {packed['kind']!r}")

    def _run(self, packed: Row) -> object:
        if self._scripts is None:
            raise InputError("the archive holds code, which is run only if you ask")
        if packed["kind"] == "import":
            return pkgutil.resolve_name(packed["name"])
        if packed["kind"] == "object":
            return _rebuilt(*self._list(packed["recipe"]))
        path = packed["file"]
        if path not in self._defined:
            entry = self._code[path]
            namespace = {"__name__": "__main__"} | self._values(entry["needs"])  # so that it travels to workers whole
            exec(compile(self._scripts[path], path, "exec"), namespace)
            self._defined[path] = namespace[entry["defines"]]
            self._unfilled.append((namespace, entry["uses"]))
        return self._defined[path]
