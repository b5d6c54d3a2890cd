"""Maximum K-Min classifiers, the S3VM and maximum margin clustering as explicit Pyomo models.

Names are imported on first use, so that the command line starts at once.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

from ._version import __version__

_HOMES = {
    "blocks": ["sum_largest"],
    "data": ["Dataset", "equivalent_kernel", "from_arrays", "read"],
    "data.generators": ["generate"],
    "data.library": ["instances"],
    "errors": ["InputError", "LimitError", "MKMError", "SolverError", "UnboundedError", "UnsupportedError"],
    "formulations": ["register_formulation"],
    "methods": ["build", "export", "solve", "solve_path"],
    "plots": ["plot"],
    "problems": ["LMKM", "MMC", "NMKM", "S3VM", "SMKM", "SVM", "Point"],
    "solution": ["Solution"],
    "study": ["compare", "inspect", "tune"],
    "study.library": ["problem_of"],
    "verify": ["Certificate", "check", "verify_block", "verify_lemmas", "verify_problem"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = ["__version__", *sorted(_HOME_OF)]

if TYPE_CHECKING:
    from .blocks import sum_largest as sum_largest
    from .data import Dataset as Dataset
    from .data import equivalent_kernel as equivalent_kernel
    from .data import from_arrays as from_arrays
    from .data import read as read
    from .data.generators import generate as generate
    from .data.library import instances as instances
    from .errors import *  # noqa: F403
    from .formulations import register_formulation as register_formulation
    from .methods import *  # noqa: F403
    from .plots import plot as plot
    from .problems import *  # noqa: F403
    from .solution import Solution as Solution
    from .study import *  # noqa: F403
    from .study.library import problem_of as problem_of
    from .verify import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name in _HOME_OF:
        return getattr(importlib.import_module(f".{_HOME_OF[name]}", __name__), name)
    if not name.startswith("_") and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
