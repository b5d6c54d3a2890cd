"""Writing a model file with its manifest, and rebuilding the very same model from that manifest."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyomo.version

from .._version import __version__
from ..errors import InputError
from ..files import PathLike, check_writable, plain, stored, to_json, write_all
from ..formulations import assemble, formulation_named
from ..problems import MMC, Bounds, Problem
from ..standard import Form, extract
from ..writers import format_of, render
from .building import build

VERSION = 1


def manifest_path(path: PathLike) -> Path:
    return Path(f"{path}.manifest.json")


def _shape(form: Form) -> dict[str, Any]:
    """Enough to tell that a rebuilt model is the exported one, without depending on the last bit of a kernel."""
    names = "\n".join(variable.name for variable in form.variables)
    return {"variables": form.size, "rows": len(form.rows), "names_sha256": hashlib.sha256(names.encode()).hexdigest()}


def _manifest(form: Form, path: Path, relax: bool, data_options: Mapping[str, Any] | None) -> dict[str, Any]:
    origin = form.model.origin
    problem, data = origin.problem, origin.problem.data
    return {
        "format": "mkm-manifest",
        "version": VERSION,
        "versions": {"mkm-models": __version__, "pyomo": pyomo.version.version},
        "file_format": format_of(path),
        "model": problem.name,
        "formulation": origin.formulation.name,
        "relax": relax,
        "parameters": {name: "callable" if callable(value) else value for name, value in problem.parameters().items()},
        "data": {"name": data.name, "sha256": data.digest, "options": data_options or {}, "rows": data.rows},
        "bounds": asdict(origin.bounds) if isinstance(origin.bounds, Bounds) else origin.bounds,
        "formulation_options": {name: value for name, value in origin.options.items() if name != "triangles"},
        "class": form.kind,
        "shape": _shape(form),
    }


def write_model(
    form: Form, path: PathLike, relax: bool = False, data_options: Mapping[str, Any] | None = None
) -> list[Path]:
    """`data_options` are the command line's, which `mkm check --manifest` applies again."""
    files = render(form, Path(path))
    if hasattr(form.model, "origin"):
        files[manifest_path(path)] = [to_json(_manifest(form, Path(path), relax, data_options), indent=1)]
    write_all(files)
    return list(files)


def default_formulation(problem: Problem, path: PathLike) -> str | None:
    return "sdp" if isinstance(problem, MMC) and format_of(Path(path)) == ".dat-s" else None


def export(target: Any, path: PathLike, formulation: str | None = None, *, relax: bool = False) -> list[Path]:
    """Write a model, or a problem's model, as .lp, .nl, .mps or .dat-s. Returns the files written.

    A model with an origin also gets a manifest, from which `check` rebuilds it.
    """
    format_of(Path(path))
    check_writable(path)
    if not hasattr(target, "component_objects"):
        target = build(target, formulation or default_formulation(target, path))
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
        if differing := [
            k for k, v in plain(problem.parameters()).items() if v != record["parameters"][k] != "callable"
        ]:
            raise InputError(f"{manifest} was exported with {differing[0]} = {record['parameters'][differing[0]]}")
        if problem.data.digest != record["data"]["sha256"]:
            raise InputError(f"the data is not that of {manifest}: its rows, labels or scaling differ")
        formulation, bounds = formulation_named(problem.name, record["formulation"]), record["bounds"]
        if isinstance(bounds, dict):
            arrays = {name: np.array(bounds[name], dtype=float) for name in ("centre", "low", "high")}
            scalars = {"bias": tuple(bounds["bias"]), "cutoff": float(bounds["cutoff"]), "cap": float(bounds["cap"])}
            bounds = Bounds(**{**bounds, **arrays, **scalars})
        options = {name: np.array(v) if isinstance(v, list) else v for name, v in record["formulation_options"].items()}
        model = (
            build(problem, "cuts") if formulation.name == "cuts" else assemble(problem, formulation, bounds, **options)
        )
        form = extract(model).relaxed() if record["relax"] else extract(model)
        if _shape(form) != record["shape"]:
            raise InputError(
                f"the model of {manifest} cannot be rebuilt: it was changed after `build`, or by a release"
            )
        return form, bool(record["relax"])
