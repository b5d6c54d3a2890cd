"""A hash of all that a value depends on, the user's code included, which is the same in every process.

A pickle will not do: it holds only the name of an importable function, and a random number for any other class.
"""

import dis
import functools
import hashlib
import inspect
import io
import os
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import cloudpickle
import numpy as np
import pandas as pd

from ..core.formulation import Model, is_model
from ..errors import InputError
from ..standard import extract

PACKAGE = __name__.partition(".")[0]
LONGEST_PATH = 1024  # characters; a longer text is no file's name
_PLAIN = (type(None), bool, int, float, complex, bytes, range, np.generic)
_GLOBAL_READS = ("LOAD_GLOBAL", "LOAD_NAME")


@functools.cache
def _library_folders() -> tuple[str, ...]:
    """Python's own, each that pip has installed into, and this package."""
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    folders += [folder for folder in sys.path if folder and any(Path(folder).glob("*.dist-info"))]
    folders.append(str(Path(__file__).parents[1]))
    return tuple(os.path.realpath(folder) + os.sep for folder in folders)


def is_in_library(path: str) -> bool:
    return os.path.realpath(path).startswith(_library_folders())


def is_installed(module_name: str) -> bool:
    """Whether the module is this package's, Python's own or an installed library's. Any other is the user's."""
    top = module_name.partition(".")[0]
    if top == PACKAGE or top in sys.stdlib_module_names:
        return True
    file = getattr(sys.modules.get(module_name), "__file__", None) or getattr(sys.modules.get(top), "__file__", None)
    return module_name != "__main__" and file is not None and is_in_library(file)


def module_of(code: FunctionType | type) -> str:
    """For a function, the module whose globals it reads: a wrapper bears the name of what it wraps."""
    name = code.__globals__.get("__name__") if isinstance(code, FunctionType) else code.__module__
    return name or "__main__"


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def closure_of(function: FunctionType) -> dict[str, object]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # the variable has no value yet
            continue
    return found


def globals_of(function: FunctionType) -> dict[str, object]:
    steps = [step for code in _nested(function.__code__) for step in dis.get_instructions(code)]
    names = [step.argval for step in steps if step.opname in _GLOBAL_READS]
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def names_a_file(value: object) -> bool:
    """A path to a file, or a text that is one and looks it."""
    if isinstance(value, str):
        return len(value) < LONGEST_PATH and ("." in value or os.sep in value) and os.path.isfile(value)
    return isinstance(value, os.PathLike) and os.path.isfile(value)


def file_sha256(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Fingerprint:
    """`text` is the hash. `user_code` has the user's functions, classes and modules that it covers."""

    def __init__(self, value: object) -> None:
        self.user_code: list[FunctionType | type | ModuleType] = []
        self._digest = hashlib.sha256()
        self._open: dict[int, int] = {}  # the depth of each object that is being read, for those that hold themselves
        self._code_seen: set[int] = set()
        self._objects_seen: dict[int, tuple[int, object]] = {}  # each is kept, or its id could be used again
        try:
            self._add(value)
        except RecursionError:  # a very deep web of objects: a hash that may change for nothing is the safe side
            self._note(cloudpickle.dumps(value))
        self.text = self._digest.hexdigest()

    def _note(self, *words: object) -> None:
        self._digest.update(repr(words).encode(errors="backslashreplace"))

    def _add(self, value: object) -> None:
        if names_a_file(value):
            self._note("file", file_sha256(value))  # type: ignore[arg-type]
        elif isinstance(value, (str, os.PathLike, *_PLAIN)):
            self._note(value.item() if isinstance(value, np.generic) else value)
        elif id(value) in self._open:
            self._note("itself", self._open[id(value)])
        else:
            self._open[id(value)] = len(self._open)
            self._add_parts(value)
            del self._open[id(value)]

    def _add_parts(self, value: object) -> None:
        if isinstance(value, FunctionType | type | ModuleType):
            self._add_code(value)
        elif isinstance(value, CodeType):
            self._note(value.co_code, value.co_names, value.co_varnames)
            self._add(value.co_consts)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self._note(value.dtype.str, value.shape)
            self._digest.update(value.tobytes())
        elif isinstance(value, pd.DataFrame | pd.Series):
            self._add([value.to_numpy().tolist(), [axis.tolist() for axis in value.axes]])
        elif isinstance(value, Mapping):
            self._add(["mapping", *value.items()])
        elif isinstance(value, list | tuple):
            self._note("sequence", len(value))
            for item in value:
                self._add(item)
        elif isinstance(value, set | frozenset):
            self._add(["set", *sorted(value, key=repr)])
        elif is_dataclass(value):
            self._add([type(value), *(getattr(value, field.name, None) for field in fields(value))])
        elif is_model(value) and hasattr(value, "component_objects"):
            self._add_model(value)
        else:
            self._add_object(value)

    def _add_model(self, model: Model) -> None:
        """By its matrices. One that has none as yet, such as a disjunctive model, counts by its listing."""
        if not model.is_constructed():
            self._add_object(model)
            return
        try:
            self._note("model", extract(model).digest)
        except InputError:
            listing = io.StringIO()
            model.pprint(listing)
            self._note("model", listing.getvalue())

    def _add_object(self, value: object) -> None:
        """By the function that it wraps, as a property or a compiled function does; or as pickle would rebuild it."""
        if id(value) in self._objects_seen:
            self._note("again", self._objects_seen[id(value)][0])
            return
        self._objects_seen[id(value)] = len(self._objects_seen), value
        for attribute in ("fget", "__func__", "__wrapped__"):
            if inspect.getattr_static(value, attribute, None) is not None:
                self._add([getattr(value, attribute), getattr(value, "__self__", None)])
                return
        if isinstance(value, functools.cached_property):
            self._add(value.func)
            return
        try:
            recipe = value.__reduce_ex__(2)
        except Exception:  # such as a lock, which has no content
            self._add(type(value))
            return
        parts = [recipe] if isinstance(recipe, str) else recipe
        self._add([list(part) if isinstance(part, Iterator) else part for part in parts])

    def _add_code(self, code: FunctionType | type | ModuleType) -> None:
        module = code.__name__ if isinstance(code, ModuleType) else module_of(code)
        name = getattr(code, "__qualname__", "")
        if id(code) in self._code_seen:
            self._note(name)
            return
        self._code_seen.add(id(code))
        if is_installed(module):
            self._note(module, name, _installed_source(module))
            if isinstance(code, FunctionType):
                self._add(closure_of(code))
            return
        self.user_code.append(code)
        if isinstance(code, FunctionType):
            self._add([code.__code__, code.__defaults__, code.__kwdefaults__, closure_of(code), globals_of(code)])
        elif isinstance(code, type):
            members = {key: member for key, member in vars(code).items() if callable(member) or key[0] != "_"}
            self._add([name, code.__bases__, members])
        else:
            self._add([getattr(code, "__file__", None), [item for item in vars(code).values() if _is_code(item)]])


def _is_code(value: object) -> bool:
    return isinstance(value, FunctionType | type | ModuleType)


@functools.cache
def _installed_source(module_name: str) -> str:
    """So that an upgrade shows, as of a family that another package installed."""
    file = getattr(sys.modules.get(module_name), "__file__", None)
    return file_sha256(file) if file and Path(file).is_file() and not module_name.startswith(PACKAGE) else ""
