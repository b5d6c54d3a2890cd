"""The decorators that hand a function to Numba, and the cache of its machine code."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

# Sums may be reordered so that they vectorise. Infinities keep their meaning.
ARITHMETIC = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


def _digest_of_sources() -> str:
    """Of every file that compiled code can take a function or a constant from. The former import this one."""
    folder, digest = Path(__file__).parent, hashlib.sha256()
    constants = [
        folder.parent / "limits.py",
        folder / "trees.py",
        *(folder.parent / "tasks" / name for name in ("boxes.py", "cores.py")),
    ]
    for path in [*constants, *sorted(folder.glob("*.py"))]:
        source = path.read_bytes() if path.exists() else b""
        if b"compiling import" in source or path in constants:
            digest.update(source)
    return digest.hexdigest()


SOURCES = _digest_of_sources()


class _Cache(FunctionCache):
    """Numba's own stamps a function with its own file only, and lets any fault of the cache end the program."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return (*super()._index_key(signature, codegen), SOURCES)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # a damaged pickle can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, code: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, code)


def compiled(function: Callable[..., Any]) -> Any:
    """For a function that Python calls. Its machine code is kept on disk, if any folder for that can be written."""
    dispatcher = numba.njit(nogil=True, **ARITHMETIC)(function)
    with contextlib.suppress(RuntimeError):  # there is no such folder
        dispatcher._cache = _Cache(function)
    return dispatcher


# For one that only compiled functions call. With no entry from Python to build, it compiles faster.
inner = register_jitable(**ARITHMETIC)
