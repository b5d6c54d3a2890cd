"""Writing a model file with its manifest, and rebuilding the very same model from that manifest."""

import hashlib
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyomo.version

from .._version import __version__
from ..core.formulation import assemble, built_block, changed_params, current_problem, is_model, origin_of
from ..core.problem import Problem
from ..core.registry import family_of
from ..errors import InputError
from ..files import PathLike, check_writable, stored, to_json, write_all
from ..spelling import option
from ..standard import Form, extract
from ..writers import format_of, render
from .building import build

VERSION = 2


def manifest_path(path: PathLike) -> Path:
    return Path(f"{path}.manifest.json")


def _shape(form: Form) -> dict[str, Any]:
    """Enough to tell that a rebuilt model is the exported one, without depending on the last bit of a kernel."""
    names = "\n".join(variable.name for variable in form.variables)
    return {"variables": form.size, "rows": len(form.rows), "names_sha256": hashlib.sha256(names.encode()).hexdigest()}


def _manifest(form: Form, path: Path, relax: bool, data_options: Mapping[str, Any] | None) -> dict[str, Any]:
    block = built_block(form.model)
    origin, problem = origin_of(block), current_problem(block)
    data = problem.data
    return {
        "format": "mkm-manifest",
        "version": VERSION if origin.problem.knowledge() else 1,
        "versions": {"mkm-models": __version__, "pyomo": pyomo.version.version},
        "file_format": format_of(path),
        "model": problem.name,
        "formulation": origin.name,
        "relax": relax,
        "parameters": problem.stored_parameters(),
        "data": {"name": data.name, "sha256": data.digest, "options": data_options or {}, "rows": data.rows},
        "bounds": vars(origin.bounds) if is_dataclass(origin.bounds) else origin.bounds,
        "formulation_options": {name: value for name, value in origin.options.items() if name != "triangles"},
        "params": changed_params(block),  # set since it was built
        "class": form.kind,
        "shape": _shape(form),
    }


def write_model(
    form: Form, path: PathLike, relax: bool = False, data_options: Mapping[str, Any] | None = None
) -> list[Path]:
    """`data_options` are the command line's, which `mkm check --manifest` applies again."""
    files = render(form, Path(path))
    if built_block(form.model) is not None:
        files[manifest_path(path)] = [to_json(_manifest(form, Path(path), relax, data_options), indent=1)]
    write_all(files)
    return list(files)


def export(target: Any, path: PathLike, formulation: str | None = None, *, relax: bool = False) -> list[Path]:
    """Write a model to a file that other solvers read.

    Args:
        target: A problem, or any Pyomo model.
        path: The file. Its name ends in `.lp`, `.nl`, `.mps` or `.dat-s`.
        formulation: For a problem, the formulation to write.
        relax: Whether to write the continuous relaxation.

    Returns:
        The files written. A model of ours also gets a manifest, from which `check` rebuilds it.

    Example:
        ```python
        import mkm_models as mkm

        print(mkm.export(mkm.problem_of("s3vm-wine-10-6"), "s3vm.lp", "compact"))
        ```
    """
    format_of(Path(path))
    check_writable(path)
    if not is_model(target):
        target = build(target, family_of(target).formulation(formulation, purpose=format_of(Path(path))))
    elif formulation is not None:
        raise InputError("a model is exported as it stands; `formulation` needs a problem")
    return write_model(extract(target).relaxed() if relax else extract(target), path, relax)


def _expect(manifest: PathLike, record: dict[str, Any], name: str, given: str | None) -> None:
    if given not in (None, record[name]):
        raise InputError(f"{manifest} is for the {name} {record[name]}, not {given}")


def recorded_options(manifest: PathLike, model_name: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters and the data options of an export."""
    with stored(manifest, "manifest", VERSION) as record:
        _expect(manifest, record, "model", model_name)
        return dict(record["parameters"]), dict(record["data"]["options"])


def rebuild(manifest: PathLike, problem: Problem, formulation_name: str | None) -> tuple[Form, bool]:
    """The exported model again, and whether it is relaxed. The problem must be the exported one."""
    with stored(manifest, "manifest", VERSION) as record:
        _expect(manifest, record, "model", problem.name)
        _expect(manifest, record, "formulation", formulation_name)
        for name, value in problem.differences(record["parameters"]).items():
            how = f"without {option(name)}" if value is None else f"with {option(name, value)}"
            raise InputError(f"{manifest} was exported {how}")
        if problem.data.digest != record["data"]["sha256"]:
            raise InputError(f"the data is not that of {manifest}: its rows, labels, weights or scaling differ")
        family = family_of(problem)
        formulation = family.formulation(record["formulation"])
        if formulation.grown or formulation.registered:
            model = build(problem, formulation)
        else:
            options = {
                name: np.array(v) if isinstance(v, list) else v for name, v in record["formulation_options"].items()
            }
            model = assemble(problem, formulation, family.constants.from_json(record["bounds"]), **options)
        for name, numbers in record.get("params", {}).items():
            param = built_block(model).component(name)
            param.store_values(dict(zip(param, numbers)))
        form = extract(model).relaxed() if record["relax"] else extract(model)
        if _shape(form) != record["shape"]:
            raise InputError(
                f"the model of {manifest} cannot be rebuilt: it was changed after `build`, or by a release"
            )
        return form, bool(record["relax"])
