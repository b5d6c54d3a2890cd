"""The decorators that hand a function to Numba, the cache of its machine code, and state that it can change."""

import ast
import contextlib
import dataclasses
import functools
import hashlib
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.dispatcher import Dispatcher
from numba.extending import register_jitable

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Function = TypeVar("Function", bound=Callable[..., object])
Fields = TypeVar("Fields", bound="DataclassInstance")

# Sums may be reordered so that they vectorise. Infinities keep their meaning.
ARITHMETIC = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
# Compiled code allocates no arrays: its caller brings the scratch space. So it can do without reference counting,
# which would touch every array of a named tuple at every call. Numba refuses to compile a function that allocates.
OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, **ARITHMETIC}
DIGEST_LENGTH = 16  # hexadecimal digits in the name of a cached file


def _imported_files(path: Path) -> Iterator[Path]:
    """The files of this package that the module at `path` imports."""
    for statement in ast.parse(path.read_bytes()).body:
        if isinstance(statement, ast.ImportFrom) and statement.level:
            source = path.parents[statement.level - 1].joinpath(*(statement.module or "").split("."))
            modules = [source / alias.name for alias in statement.names] if source.is_dir() else [source]
            yield from (module.with_suffix(".py") for module in modules if module.with_suffix(".py").exists())


@functools.cache
def _digest_of_sources(path: Path) -> str:
    """Of the module at `path`, and of every file that its compiled code can take a function or a constant from."""
    digest = hashlib.sha256(path.read_bytes())
    for imported in _imported_files(path):
        digest.update(_digest_of_sources(imported).encode())
    return digest.hexdigest()


class _Cache(FunctionCache):
    """Numba's own stamps a function with its own file only, and lets any fault of the cache end the program.

    The digest is part of each file's name, so a write that fails half way cannot leave old code under a new index.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        super().__init__(function)
        digest = _digest_of_sources(Path(inspect.getfile(function)))[:DIGEST_LENGTH]
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = IndexDataCacheFile(self._cache_path, f"{self._impl.filename_base}.{digest}", stamp)

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def holds_code_for(self, processor: object) -> bool:
        try:
            return any(key[1] == processor for key in self._cache_file._load_index())
        except Exception:
            return False

    def save_overload(self, signature: object, code: object) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, code)


def compiled(function: Function) -> Function:
    """For a function that Python calls. Its machine code is kept on disk, if any folder for that can be written."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    with contextlib.suppress(RuntimeError, OSError):  # there is no such folder, or no source
        dispatcher._cache = _Cache(function)
    return dispatcher


def is_cached(function: Callable[..., object]) -> bool:
    """Whether a `compiled` function's machine code is in memory, or on disk for this processor and these sources."""
    if not isinstance(function, Dispatcher) or function.signatures:  # the first is so when Numba is switched off
        return True
    cache = function._cache
    return isinstance(cache, _Cache) and cache.holds_code_for(function.targetctx.codegen().magic_tuple())


class _NoEngine:
    def set_env(self, name: str, environment: object) -> None:
        """There is no machine code to hand it to."""


class _Part(JITCodeLibrary):
    """Code that is only ever linked into a caller, which optimises it and makes machine code of it.

    Numba's own does both at every level of calls, each time for all the functions below.
    """

    _finalized: bool

    def _optimize_final_module(self) -> None:
        """Left to the caller."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> object:
        return _NoEngine() if self._finalized else self._codegen


class _PartCompiler(Compiler):
    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        self.state.library = _Part(self.state.targetctx.codegen(), "part")


def inner(function: Function) -> Function:
    """For a function that only compiled functions call. With no entry from Python to build, it compiles faster."""
    return register_jitable(pipeline_class=_PartCompiler, **OPTIONS)(function)


def as_record(fields: Fields) -> Fields:
    """A dataclass of numbers as a NumPy record, whose fields both Python and compiled code can read and assign."""
    layout = np.dtype([(field.name, field.type) for field in dataclasses.fields(fields)], align=True)
    values = tuple(vars(fields).values())
    return cast(Fields, np.array([values], layout).view(np.recarray)[0])
