"""The bundled instances as problems, and the whole library as model files."""

from collections.abc import Callable
from pathlib import Path

from ..api import export, family_of, make_problem
from ..core.formulation import LIBRARY
from ..core.problem import Problem
from ..data import read
from ..data.library import Instance, instances
from ..errors import InputError
from ..files import PathLike, make_folder, write
from ..writers import FORMATS


def problem_of(instance: Instance | str) -> Problem:
    """Make a problem of a bundled instance.

    Args:
        instance: Its name, or an entry of `instances()`.

    Returns:
        The problem, with the instance's own parameters.
    """
    if isinstance(instance, str):
        if instance not in instances():
            raise InputError(f"there is no instance {instance!r}; `mkm instances` lists them")
        instance = instances()[instance]
    return make_problem(instance.model, read(instance.path), **instance.parameters)


def export_library(folder: PathLike, suffix: str = ".lp", say: Callable[[str], None] = lambda _: None) -> list[Path]:
    """Each instance in the paper's formulation, or `compact` for clustering, and a MIPLIB-style `.solu` file."""
    if suffix not in FORMATS or suffix == ".dat-s":
        raise InputError("the library can be written as lp, nl or mps")
    target = make_folder(folder)
    files = []
    lines = []
    for name, instance in instances().items():
        say(name)
        problem = problem_of(instance)
        files += export(problem, target / f"{name}{suffix}", family_of(problem).formulation(purpose=LIBRARY).name)
        lines.append(f"{'=opt=' if instance.status == 'proven' else '=best='} {name} {instance.objective!r}\n")
        if instance.status != "proven" and instance.bound is not None:
            lines.append(f"=bestdual= {name} {instance.bound!r}\n")
    write(target / "mkm-models.solu", lines)
    return [*files, target / "mkm-models.solu"]
