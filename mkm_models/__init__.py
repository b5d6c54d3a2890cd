"""Maximum K-Min classifiers, the S3VM and maximum margin clustering as explicit Pyomo models.

Names are imported on first use, so that the command line starts at once.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

from ._version import __version__

_HOMES = {
    "api": ["build", "export", "register_formulation", "solve", "solve_path"],
    "api.formulation_tools": ["audit", "cut_rounds", "hull", "strength", "tighten"],
    "blocks": ["ranked_range", "sum_largest"],
    "core.problem": ["Point"],
    "core.solution": ["Solution"],
    "data": ["Dataset", "equivalent_kernel", "from_arrays", "read"],
    "data.generators": ["generate"],
    "data.library": ["instances"],
    "errors": ["InputError", "LimitError", "MKMError", "SolverError", "UnboundedError", "UnsupportedError"],
    "families.clustering.problem": ["MMC"],
    "families.kmin.problem": ["LMKM"],
    "families.kmin.nonlinear": ["NMKM"],
    "families.robust.problem": ["RSVM"],
    "families.s3vm": ["S3VM"],
    "families.smkm": ["SMKM"],
    "families.squared_hinge.problem": ["L2S3VM"],
    "families.svm.problem": ["SVM"],
    "plots": ["plot"],
    "plots.polytopes": ["plot_relaxations"],
    "plots.rounds": ["plot_rounds"],
    "readers": ["read_model"],
    "study": ["compare", "inspect", "plot_profile", "plot_sweep", "plot_traces", "tune", "write_table"],
    "study.archive": ["replicate"],
    "study.reporting": ["report"],
    "study.runs": ["read_runs"],
    "study.library": ["problem_of"],
    "verify": ["Certificate", "check", "verify_block", "verify_lemmas", "verify_problem"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = ["__version__", *sorted(_HOME_OF)]

if TYPE_CHECKING:
    from .api import *  # noqa: F403
    from .api.formulation_tools import *  # noqa: F403
    from .blocks import ranked_range as ranked_range
    from .blocks import sum_largest as sum_largest
    from .core.problem import Point as Point
    from .core.solution import Solution as Solution
    from .data import *  # noqa: F403
    from .data.generators import generate as generate
    from .data.library import instances as instances
    from .errors import *  # noqa: F403
    from .families.clustering.problem import MMC as MMC
    from .families.kmin.nonlinear import NMKM as NMKM
    from .families.kmin.problem import LMKM as LMKM
    from .families.robust.problem import RSVM as RSVM
    from .families.s3vm import S3VM as S3VM
    from .families.smkm import SMKM as SMKM
    from .families.squared_hinge.problem import L2S3VM as L2S3VM
    from .families.svm.problem import SVM as SVM
    from .plots import plot as plot
    from .plots.polytopes import plot_relaxations as plot_relaxations
    from .plots.rounds import plot_rounds as plot_rounds
    from .readers import read_model as read_model
    from .study import *  # noqa: F403
    from .study.library import problem_of as problem_of
    from .verify import *  # type: ignore[assignment]  # noqa: F403


def __getattr__(name: str) -> Any:
    if name in _HOME_OF:
        return getattr(importlib.import_module(f".{_HOME_OF[name]}", __name__), name)
    if not name.startswith("_") and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
