"""Turning a study's values into JSON, data files and scripts. `unpacking` is the way back.

A JSON object stands for anything but a number, a text or a list, and says by its `kind` what. No pickle is written,
since nobody could see what it would run.
"""

import ast
import json
import math
import os
import pkgutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np
import pandas as pd

from ...api import export
from ...core.formulation import Model, is_model
from ...core.problem import Problem
from ...data import Dataset
from ...errors import InputError
from ...files import read_bytes
from .. import privacy
from ..contest.definition import Alternatives, ModelFile
from ..fingerprint import is_installed, module_of, names_a_file
from ..task import Row
from . import datasets, source
from .folder import DATA, SCRIPTS, Contents, file_name

LONGEST_INLINE = 200  # characters; a longer value gets a data file
_COLLECTIONS = (tuple, set, frozenset)


def from_here(path: str | os.PathLike[str]) -> str | None:
    """The path from the folder that the study runs in, if it lies in that."""
    resolved = Path(path).resolve()
    return resolved.relative_to(Path.cwd()).as_posix() if resolved.is_relative_to(Path.cwd()) else None


def _import_path(value: object) -> str | None:
    """As `module:name`, for a module, function or class that an installed library has under that name."""
    if isinstance(value, ModuleType):
        return value.__name__
    module = module_of(value) if isinstance(value, FunctionType) else getattr(value, "__module__", None)
    name = getattr(value, "__qualname__", getattr(value, "__name__", None))
    for home in (module, getattr(value, "__module__", None), "numpy"):
        try:
            if home and is_installed(home) and pkgutil.resolve_name(f"{home}:{name}") is value:
                return f"{home}:{name}"
        except (ImportError, AttributeError, ValueError):
            continue
    return None


def _import_line(name: str, path: str) -> str | None:
    module, _, member = path.partition(":")
    if "." in member:
        return None
    line = f"from {module} import {member}" if member else f"import {module}"
    return line if name == (member or module) else f"{line} as {name}"


def _literal(value: object) -> str | None:
    """Python that gives the value, if it is short and names no file."""
    shown = repr(value) if type(value) in (bool, int, float, str, tuple, list, dict, type(None)) else ""
    try:
        parts = [node.value for node in ast.walk(ast.parse(shown)) if isinstance(node, ast.Constant)]
        is_plain = len(shown) <= LONGEST_INLINE and ast.literal_eval(shown) == value
    except (ValueError, SyntaxError):
        return None
    has_path = any(isinstance(part, str) and (names_a_file(part) or os.path.isabs(part)) for part in parts)
    return shown if is_plain and not has_path else None


class Packer:
    """`code` describes each script, and `imports` are the top-level modules that the scripts need."""

    def __init__(self, contents: Contents, secrets: list[str]) -> None:
        self.contents = contents
        self.code: dict[str, Row] = {}
        self.imports: set[str] = set()
        self._secrets = secrets
        self._script_of: dict[int, tuple[object, str]] = {}  # by id; it keeps the object, or the id could be used again

    def pack(self, value: object, name: str) -> object:
        """`name` is what the user calls the value. If it is long it gets a file of that name."""
        try:
            packed = self._pack(value, name)
        except RecursionError:
            raise InputError(f"{name} cannot go into an archive: it holds itself") from None
        is_apart = isinstance(value, Problem | Dataset | Alternatives) or callable(value)
        if is_apart or len(json.dumps(packed)) <= LONGEST_INLINE:
            return packed
        path = self.contents.add(f"{DATA}/{file_name(name).removesuffix('.json')}.json", json.dumps(packed) + "\n")
        return {"kind": "stored", "file": path}

    def _pack(self, value: object, name: str) -> object:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, str | os.PathLike):
            return self._text_or_path(value, name)
        if isinstance(value, float) and not math.isfinite(value):
            return {"kind": "float", "value": str(value)}
        if value is None or type(value) in (bool, int, float):
            return value
        if type(value) is list:
            return [self._pack(item, name) for item in value]
        if type(value) in _COLLECTIONS:
            return {"kind": type(value).__name__, "items": self._pack(list(value), name)}  # type: ignore[call-overload]
        if type(value) is dict:
            return {
                "kind": "dict",
                "items": self._pack([[*item] for item in privacy.without_keys(value).items()], name),
            }
        if isinstance(value, range):
            return {"kind": "range", "items": [value.start, value.stop, value.step]}
        if isinstance(value, bytes):
            return {"kind": "bytes", "value": value.hex()}
        return self._table(value, name) or self._ours(value, name) or self._code(value, name)

    def _text_or_path(self, value: str | os.PathLike[str], name: str) -> object:
        is_text = isinstance(value, str)
        if names_a_file(value) and name != "__file__":
            path = self.contents.add(f"{DATA}/{from_here(value) or Path(value).name}", read_bytes(value))
            return {"kind": "path", "file": path, "as_text": is_text}
        if isinstance(value, str) and name != "__file__" and not (os.path.isabs(value) and os.path.exists(value)):
            return privacy.without_paths(privacy.without_secrets(value, self._secrets))
        place = from_here(value)
        if place is None:
            raise InputError(
                f"{name} cannot go into an archive: it is a path outside the folder that the study runs in. "
                "Run the study from a folder that holds it, or give its files as the instances."
            )
        return {"kind": "path", "file": f"{DATA}/{place}", "as_text": is_text}

    def _table(self, value: object, name: str) -> Row | None:
        if type(value) is np.ndarray and value.dtype.kind in "biufUO":
            items = self._pack(value.ravel().tolist(), name)
            return {"kind": "array", "type": value.dtype.str, "shape": value.shape, "items": items}
        if isinstance(value, pd.Series):
            parts = {"index": value.index.tolist(), "items": value.tolist(), "name": value.name}
            return {"kind": "series", **{key: self._pack(part, name) for key, part in parts.items()}}
        if isinstance(value, pd.DataFrame):
            columns = [column.tolist() for _, column in value.items()]
            parts = {"index": value.index.tolist(), "items": columns, "name": value.columns.tolist()}
            return {"kind": "frame", **{key: self._pack(part, name) for key, part in parts.items()}}
        return None

    def _ours(self, value: object, name: str) -> Row | None:
        if isinstance(value, Problem):
            parameters = {key: self.pack(item, f"{name}-{key}") for key, item in value.parameters().items()}
            data = self._pack(value.given_data or value.data, name)
            return {"kind": "problem", "model": value.name, "parameters": parameters, "data": data}
        if isinstance(value, Dataset):
            stem = file_name(name).removesuffix(".csv")
            path = self.contents.add(f"{DATA}/{stem}.csv", datasets.to_csv(value))
            test = self._pack(value.test, f"{stem}-test")
            return {"kind": "dataset", "file": path, **datasets.description(value), "test": test}
        if isinstance(value, ModelFile):
            return {"kind": "model file", "file": self.contents.add(f"{DATA}/{file_name(value.name)}", value.content)}
        if isinstance(value, Alternatives):
            models = {key: self._alternative(model, key, name) for key, model in value.models.items()}
            return {"kind": "alternatives", "models": models}
        if is_model(value) and not isinstance(value, type | ModuleType):
            return {"kind": "model", "file": self.contents.add(f"{DATA}/{file_name(name)}.lp", _as_lp(value, name))}
        return None

    def _alternative(self, model: object, contestant: str, instance: str) -> Row:
        name = model.name if isinstance(model, ModelFile) else f"{instance}.lp"
        content = model.content if isinstance(model, ModelFile) else _as_lp(model, instance)
        return {
            "kind": "model file",
            "file": self.contents.add(f"{DATA}/{file_name(contestant)}/{file_name(name)}", content),
        }

    def _code(self, value: object, name: str) -> Row:
        path = _import_path(value)
        if path is not None:
            self._follow_imports(f"import {path.partition(':')[0]}")
            return {"kind": "import", "name": path}
        if isinstance(value, FunctionType | type):
            return {"kind": "script", "file": self._script(value, name)}
        try:
            recipe = value.__reduce_ex__(2)
        except Exception as error:
            raise InputError(f"{name} cannot go into an archive: {error}") from None
        if isinstance(recipe, str):  # it is found by its name, as a cached or compiled function is
            if not hasattr(value, "__wrapped__"):
                raise InputError(f"{name} cannot go into an archive: it is a {type(value).__name__}")
            return self._code(value.__wrapped__, name)
        parts = [list(part) if isinstance(part, Iterator) else part for part in recipe]
        return {"kind": "object", "recipe": self._pack(parts, name)}

    def _script(self, code: FunctionType | type, name: str) -> str:
        """A file for each function, so that the names which each of them uses cannot clash."""
        if id(code) in self._script_of:
            return self._script_of[id(code)][1]
        found = source.function_source(code) if isinstance(code, FunctionType) else source.class_source(code)
        stem = file_name(name if code.__name__ == "<lambda>" else found.name)
        path = self.contents.add(f"{SCRIPTS}/{stem}.part.py", str(id(code)))  # for now only its name is taken
        self._script_of[id(code)] = code, path
        entry: Row = {"defines": found.name, "needs": {}, "uses": {}}
        self.code[path] = entry
        lines = []
        for role, values in (("needs", found.needed), ("uses", found.used)):
            for key, value in values.items():
                value = privacy.without_keys({key: value})[key]
                line = self._line_for(key, value)
                if line is None:
                    entry[role][key] = self.pack(value, key)
                    line = f"# {key} is given by study.json"
                lines.append(line)
        lines.sort(key=lambda line: not line.startswith(("import ", "from ")))
        text = "\n".join(["from __future__ import annotations", "", *lines, "", "", found.text]) + "\n"
        source.require_public(found.text, found.name, self._secrets)
        try:
            compile(text, path, "exec")
        except SyntaxError as error:
            raise InputError(f"{found.name} cannot go into an archive by itself: {error.msg}") from None
        self.contents.files[path] = privacy.without_secrets(text, self._secrets).encode()
        self._follow_imports(text)
        return path

    def _line_for(self, name: str, value: object) -> str | None:
        if name == "__file__":
            return None
        literal = _literal(privacy.without_keys(value) if type(value) is dict else value)
        if literal is not None:
            return f"{name} = {literal}"
        path = _import_path(value)
        return path and _import_line(name, path)

    def whole_file(self, file: Path, path: str) -> str:
        """A plug-in or a module of the user's, with the others that it imports."""
        content = read_bytes(file)
        if self.contents.files.get(f"{SCRIPTS}/{path}") == content:
            return f"{SCRIPTS}/{path}"
        text = content.decode("utf-8-sig", errors="replace")
        source.require_public(text, file.name, self._secrets)
        stored = self.contents.add(f"{SCRIPTS}/{path}", content)
        self._follow_imports(text)
        return stored

    def _follow_imports(self, text: str) -> None:
        for module in source.imported_names(text):
            if module not in self.imports:
                self.imports.add(module)
                for path, file in source.files_of_module(module).items():
                    self.whole_file(file, path)


def _as_lp(model: Model, name: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        try:
            export(model, Path(folder) / "model.lp")
        except InputError as error:
            advice = "Give a function that builds it as the contestant."
            raise InputError(f"the model {name} cannot go into an archive: {error} {advice}") from None
        return (Path(folder) / "model.lp").read_bytes()
