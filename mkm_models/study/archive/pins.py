"""The versions of the libraries that a study ran on."""

import importlib.metadata
import platform
import re
import sys
from collections.abc import Iterable

from ..._version import __version__
from ..task import LIBRARIES

DISTRIBUTION = "mkm-models"
OPTIONAL_SOLVERS = {"gurobi": "gurobipy", "ipopt": "casadi", "cplex": "cplex", "xpress": "xpress"}


def installed_version(distribution: str) -> str | None:
    if distribution == DISTRIBUTION:
        return __version__
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None


def _requirements_of(distribution: str) -> list[str]:
    try:
        lines = importlib.metadata.requires(distribution) or []
    except importlib.metadata.PackageNotFoundError:
        return []
    return [re.split(r"[^\w.-]", line)[0] for line in lines if not re.search(r"\bextra\s*==", line)]


def requirements(solvers: Iterable[str], modules: Iterable[str]) -> str:
    """For pip: this package, the solvers that ran, the libraries that the scripts import, and all that they need."""
    wanted = [DISTRIBUTION, *(name for name in LIBRARIES if name not in OPTIONAL_SOLVERS.values())]
    wanted += [package for name, package in OPTIONAL_SOLVERS.items() if any(name in solver for solver in solvers)]
    unknown = set(modules) - {*sys.stdlib_module_names, *wanted, "mkm_models"}
    providers = importlib.metadata.packages_distributions() if unknown else {}
    wanted += [distribution for module in unknown for distribution in providers.get(module, ())]
    versions = {}
    while wanted:
        name = re.sub(r"[-_.]+", "-", wanted.pop()).lower()
        if name not in versions:
            versions[name] = installed_version(name)
            wanted += _requirements_of(name)
    pins = [f"{name}=={version}\n" for name, version in sorted(versions.items()) if version]
    return "".join([f"# For Python {platform.python_version()}\n", *pins])


def differences(pinned: str) -> list[str]:
    """Where this package or a library that solves is here in another version."""
    pins = dict(line.split("==", 1) for line in pinned.splitlines() if "==" in line)
    return [
        f"{name} is {installed_version(name) or 'not installed'} here, and was {pins[name]}"
        for name in (DISTRIBUTION, *LIBRARIES)
        if name in pins and installed_version(name) != pins[name]
    ]
