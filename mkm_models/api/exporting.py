"""Writing a model file with its manifest, and rebuilding the very same model from that manifest."""

import hashlib
import inspect
import warnings
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import Path

import numpy as np
import pyomo.version

from .._version import __version__
from ..clock import Clock
from ..core.edited.standing import Built, Standing
from ..core.formulation import Formulation, Model, assemble, is_model, set_param
from ..core.parameters import differences, stored_parameters
from ..core.problem import Problem
from ..core.registry import family_of
from ..core.run import Run
from ..core.solving.as_given import solve_model
from ..core.solving.proving import CUT_OFF
from ..errors import InputError
from ..files import PathLike, check_writable, stored, to_json, write_all
from ..spelling import option
from ..standard import Form, extract
from ..writers import format_of, render
from .building import build

VERSION = 2
TRIAL_SECONDS = 10.0  # for finding out whether a wrapped model's constants cut its optimum off


def manifest_path(path: PathLike) -> Path:
    return Path(f"{path}.manifest.json")


def _shape(form: Form) -> dict[str, object]:
    """Enough to tell that a rebuilt model is the exported one, without depending on the last bit of a kernel."""
    names = "\n".join(variable.name for variable in form.variables)
    return {"variables": form.size, "rows": len(form.rows), "names_sha256": hashlib.sha256(names.encode()).hexdigest()}


def _manifest(standing: Standing, built: Built, path: Path, data_options: Mapping[str, object]) -> dict[str, object]:
    origin = built.origin
    problem = built.problem
    data = problem.data
    return {
        "format": "mkm-manifest",
        "version": VERSION,
        "versions": {"mkm-models": __version__, "pyomo": pyomo.version.version},
        "file_format": format_of(path),
        "model": problem.name,
        "formulation": origin.name,
        "relax": standing.relax,
        "parameters": stored_parameters(problem),
        "data": {"name": data.name, "sha256": data.digest, "options": data_options, "rows": data.rows},
        "bounds": vars(origin.bounds) if is_dataclass(origin.bounds) else origin.bounds,
        "formulation_options": {name: value for name, value in origin.options.items() if name != "triangles"},
        "params": origin.changed_params(built.block),  # set since it was built
        "class": standing.form.kind,
        "shape": _shape(standing.form),
        "doubts": standing.doubts(),
    }


def _refuse_another_optimum(standing: Standing) -> None:
    """The file of a formulation must have the problem's optimum."""
    built = standing.whole
    if built is None or standing.relax:
        return
    name = built.origin.name
    if built.origin.formulation.separate is not None:
        raise InputError(
            f"`{name}` has lazy rows, which a file cannot hold, so a solver could find an optimum that they forbid. "
            f"Export a formulation that writes them all, or give {option('relax')} for the relaxation without them."
        )
    if standing.fresh and standing.unsettled(None):
        trial = solve_model(standing.form.model.clone(), Run(clock=Clock(TRIAL_SECONDS)))
        if CUT_OFF in trial.warnings:
            raise InputError(
                f"the file of `{name}` would lack the optimum: it changes a model of ours, whose constants, such as M, "
                "cut that off. Build it on a formulation with no such constants, such as `sos1`."
            )


def _write(standing: Standing, path: PathLike, data_options: Mapping[str, object]) -> list[Path]:
    _refuse_another_optimum(standing)
    files = render(standing.form, Path(path))
    if standing.whole is not None:
        manifest = _manifest(standing, standing.whole, Path(path), data_options)
        files[manifest_path(path)] = [to_json(manifest, indent=1)]
    write_all(files)
    return list(files)


def write_model(
    form: Form, path: PathLike, relax: bool, data_options: Mapping[str, object]
) -> tuple[list[Path], list[str]]:
    """Write a model that was built or read just now. Returns the files, and what their user should know.

    `data_options` are the command line's, which `mkm check --manifest` applies again.
    """
    standing = Standing.of(form, relax, fresh=True)
    return _write(standing, path, data_options), standing.warnings()


def export(
    target: Problem | Model, path: PathLike, formulation: str | None = None, *, relax: bool = False
) -> list[Path]:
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
    model = target
    if not is_model(target):
        model = build(target, family_of(target).formulation(formulation, purpose=format_of(Path(path))))
    elif formulation is not None:
        raise InputError("a model is exported as it stands; `formulation` needs a problem")
    form = extract(model).relaxed() if relax else extract(model)
    standing = Standing.of(form, relax, fresh=model is not target)
    files = _write(standing, path, {})
    for doubt in standing.doubts():
        warnings.warn(doubt, stacklevel=2)
    return files


def _expect(manifest: PathLike, record: Mapping[str, object], name: str, given: str | None) -> None:
    if given not in (None, record[name]):
        raise InputError(f"{manifest} is for the {name} {record[name]}, not {given}")


def recorded_options(manifest: PathLike, model_name: str) -> tuple[dict[str, object], dict[str, object]]:
    """The parameters and the data options of an export."""
    with stored(manifest, "manifest", VERSION) as record:
        _expect(manifest, record, "model", model_name)
        return dict(record["parameters"]), dict(record["data"]["options"])


def _as_recorded(problem: Problem, formulation: Formulation, bounds: object, options: Mapping[str, object]) -> Model:
    """A formulation that was not handed these bounds and options, as one that wraps, derives them again."""
    if bounds is None or not options.keys() <= inspect.signature(formulation.build).parameters.keys():
        return build(problem, formulation)
    arrays = {name: np.array(value) for name, value in options.items() if isinstance(value, list)}
    return assemble(problem, formulation, family_of(problem).constants.from_json(bounds), **{**options, **arrays})


def rebuild(manifest: PathLike, problem: Problem, formulation_name: str | None) -> tuple[Form, bool]:
    """The exported model again, and whether it is relaxed. The problem must be the exported one."""
    with stored(manifest, "manifest", VERSION) as record:
        _expect(manifest, record, "model", problem.name)
        _expect(manifest, record, "formulation", formulation_name)
        for name, value in differences(problem, record["parameters"]).items():
            how = f"without {option(name)}" if value is None else f"with {option(name, value)}"
            raise InputError(f"{manifest} was exported {how}")
        if problem.data.digest != record["data"]["sha256"]:
            raise InputError(f"the data is not that of {manifest}: its rows, labels, weights or scaling differ")
        formulation = family_of(problem).formulation(record["formulation"])
        model = _as_recorded(problem, formulation, record["bounds"], record["formulation_options"])
        for name, numbers in record.get("params", {}).items():
            set_param(model, name, numbers)
        form = extract(model).relaxed() if record["relax"] else extract(model)
        if _shape(form) != record["shape"]:
            raise InputError(
                f"the model of {manifest} cannot be rebuilt: it was changed after `build`, or by a release"
            )
        return form, bool(record["relax"])
