"""A piece of a study that runs in a process of its own, and gives a row of plain values."""

import contextlib
import functools
import gc
import hashlib
import importlib.metadata
import io
import pickle
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from ..child import Crashed, Hung, Worker
from ..errors import InputError
from ..spelling import COMMAND_LINE, on_command_line
from .fingerprint import Fingerprint, is_installed, module_of

Row = dict[str, Any]
FAILURES = ("crashed", "hung", "error")
OVERRUN = 1.5  # a run is killed once it has taken this many times its limit,
GRACE_SECONDS = 60  # and so much more
PREPARING_SECONDS = 1800  # enough to compile all our methods on a busy machine
LIBRARIES = (
    *("pyomo", "numpy", "scipy", "scikit-learn", "numba"),
    *("pyscipopt", "highspy", "clarabel", "scs", "gurobipy", "casadi", "cplex", "xpress"),
)
_REGISTRY_LOCK = threading.Lock()  # cloudpickle has one list of the modules that it sends whole


def patience(time_limit: float) -> float:
    """The seconds after which a solve with this limit counts as hung."""
    return OVERRUN * time_limit + GRACE_SECONDS


@functools.cache
def _software() -> str:
    """A hash of our source and of the libraries' versions, so that no result outlives the code that made it."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    for library in LIBRARIES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            digest.update(importlib.metadata.version(library).encode())
    return digest.hexdigest()


def user_modules(fingerprint: Fingerprint) -> frozenset[str]:
    """The names of the user's importable modules that hold the code which it covers."""
    names = {code.__name__ if isinstance(code, ModuleType) else module_of(code) for code in fingerprint.user_code}
    return frozenset(name for name in names if name in sys.modules and name != "__main__")


def _cached(function: Callable[..., object], parameters: Row) -> Callable[..., object]:
    return functools.lru_cache(**parameters)(function)


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> object:
        """A function under `functools.cache` would travel as its name, which no worker finds in the user's script."""
        if isinstance(value, functools._lru_cache_wrapper) and not is_installed(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


@dataclass(frozen=True)
class Task:
    """`function(*arguments)` gives the row. `identity` must hold everything that the row depends on."""

    identity: object
    function: Callable[..., Row]
    arguments: tuple[object, ...]
    timeout: float | None = None
    modules: frozenset[str] = frozenset()  # the user's, which a worker may be unable to import, so they travel whole
    prepare: Callable[..., object] | None = None  # is given the same arguments first, to load and compile
    command_line: bool = field(default_factory=COMMAND_LINE.get)  # how its messages should name an option

    @functools.cached_property
    def key(self) -> str:
        return Fingerprint([self.identity, _software()]).text

    def payload(self) -> bytes:
        buffer = io.BytesIO()
        with _REGISTRY_LOCK, contextlib.ExitStack() as stack:
            for name in self.modules - cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            try:
                _Pickler(buffer).dump((self.prepare, self.function, self.arguments, self.command_line))
                return buffer.getvalue()
            except (TypeError, pickle.PicklingError) as error:
                raise InputError(f"each run has a process of its own, and cannot be sent to it: {error}") from None


_prepared: list[Callable[[], Row]] = []  # in a worker: the call that is to come next


@functools.cache
def _keep_libraries_from_collector() -> None:
    """So far the worker holds only libraries. To search them for garbage before each run takes longer than many do."""
    gc.freeze()


def _prepare(payload: bytes) -> None:
    _keep_libraries_from_collector()
    prepare, function, arguments, is_command_line = pickle.loads(payload)
    if prepare is not None:
        prepare(*arguments)
    _prepared[:] = [functools.partial(on_command_line(is_command_line)(function), *arguments)]


def _call_prepared() -> Row:
    return _prepared.pop()()


def row_from(worker: Worker, payload: bytes, timeout: float | None) -> Row:
    """The task's row, or one whose status is among the FAILURES. The timeout begins once the task is prepared."""
    try:
        worker.call(_prepare, payload, timeout=PREPARING_SECONDS)
        return worker.call(_call_prepared, timeout=timeout)
    except Hung:
        return {"status": "hung", "note": "it ran far past its time limit, and was killed"}
    except Crashed as error:
        return {"status": "crashed", "note": str(error)}
    except InputError as error:
        return {"status": "error", "note": str(error), "refusal": str(error)}
    except Exception as error:
        return {"status": "error", "note": f"{type(error).__name__}: {error}"}
