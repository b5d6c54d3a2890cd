"""Each problem without Pyomo: its parameters and their limits, its true objective, and its classifier.

Because nothing here builds a model, it can judge every formulation and solver independently.
"""

from dataclasses import fields
from typing import Any

from ..data import Dataset
from ..errors import InputError
from .base import Classifier, Point, Problem, theta
from .mkm import LMKM, NMKM, MaximumKMin
from .mmc import MMC
from .semi import Bounds, SemiSupervised
from .semi_models import S3VM, SMKM
from .svm import SVM

MODELS: dict[str, type[Problem]] = {kind.name: kind for kind in (NMKM, LMKM, SVM, SMKM, S3VM, MMC)}


def parameters_of(model: str) -> list[str]:
    if model not in MODELS:
        raise InputError(f"unknown model {model!r}; the models are {', '.join(MODELS)}")
    return [field.name for field in fields(MODELS[model]) if field.name != "data"]


def make_problem(model: str, data: Dataset, **parameters: Any) -> Problem:
    """A problem by its name on the command line."""
    known = parameters_of(model)
    if unknown := [name for name in parameters if name not in known]:
        flags = [f"--{name.replace('_', '-')}" for name in [unknown[0], *known]]
        raise InputError(f"{model} has no option {flags[0]}; its options are {', '.join(flags[1:])}")
    if "k" in known and "k" not in parameters:
        raise InputError(f"{model} needs --k, the number of worst points that count")
    return MODELS[model](data, **parameters)


__all__ = [
    "LMKM",
    "MMC",
    "MODELS",
    "NMKM",
    "S3VM",
    "SMKM",
    "SVM",
    "Bounds",
    "Classifier",
    "MaximumKMin",
    "Point",
    "Problem",
    "SemiSupervised",
    "make_problem",
    "parameters_of",
    "theta",
]
