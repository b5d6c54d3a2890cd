"""A study as the record in `study.json`, and back."""

import sys
from dataclasses import asdict
from pathlib import Path
from types import FunctionType

from ..._version import __version__
from ...api import register_formulation
from ...core.family import Family
from ...core.formulation import Formulation
from ...errors import InputError
from .. import privacy
from ..contest.definition import Case, Conditions, Study
from ..contest.planning import Planned
from ..fingerprint import Fingerprint, is_installed, module_of
from ..task import Row
from .folder import DATA, FORMAT, VERSION
from .packing import Packer
from .unpacking import Unpacker

PLUGIN_MODULE = "mkm_plugin"  # the name under which a plug-in runs


def _defining_files(value: object) -> list[Path]:
    """The plug-ins and modules of the user's that define its code. A script or a notebook is neither."""
    files = []
    for code in Fingerprint(value).user_code:
        if isinstance(code, FunctionType | type) and module_of(code) != "__main__":
            home = code.__globals__ if isinstance(code, FunctionType) else vars(sys.modules.get(module_of(code), type))
            files.append(home.get("__file__"))
    return [Path(file) for file in dict.fromkeys(files) if file and Path(file).is_file()]


def _family_plugins(family: Family) -> list[Path]:
    files = _defining_files(family)
    registering = [file for file in files if b"register_family" in file.read_bytes()]
    is_at_top_level = "<locals>" not in family.problem.__qualname__ and family.problem.__module__ != "__main__"
    if not registering or not is_at_top_level:
        raise InputError(
            f"an archive needs the family {family.name} in a file of its own, which registers it when it is run. "
            "Import that file, or give it as a plug-in."
        )
    return registering


def _is_from_plugin(formulation: Formulation) -> bool:
    functions = [code for code in Fingerprint(formulation).user_code if isinstance(code, FunctionType)]
    return any(module_of(function) == PLUGIN_MODULE for function in functions)


def _registration(family: Family, formulation: Formulation, packer: Packer) -> Row:
    """The arguments of `register_formulation`."""
    functions = {
        "build": formulation.build,
        "decode": getattr(formulation.decode, "function", None),
        "start": getattr(formulation.encode, "function", None),
        "separate": formulation.separate,
    }
    packed = {name: packer.pack(function, f"{formulation.name}-{name}") for name, function in functions.items()}
    return {"model": family.name, "name": formulation.name, "exact": formulation.exact, **packed}


def _registered(planned: list[Planned], packer: Packer) -> Row:
    """The user's families and formulations that take part: as the plug-ins that hold them, or else one by one."""
    plugins = []
    registrations = []
    used = {(run.request.family, run.request.who.name): run.request for run in planned if run.request.family}
    for (family, _), request in used.items():
        formulation = request.who.formulation
        if not is_installed(family.problem.__module__):
            plugins += _family_plugins(family)
        elif formulation is not None and formulation.rests_on_bounds is None and _is_from_plugin(formulation):
            plugins += [file for file in _defining_files(formulation) if b"register_formulation" in file.read_bytes()]
        elif formulation is not None and formulation.rests_on_bounds is None:
            registrations.append(_registration(family, formulation, packer))
        else:
            packer.imports.add(family.problem.__module__.partition(".")[0])
    stored = [packer.whole_file(file, file.name) for file in dict.fromkeys(plugins)]
    return {"plugins": stored, "registrations": registrations}


def _public_options(options: dict[str, object]) -> dict[str, object]:
    """Whoever replicates has a licence of their own."""
    kept = {name: value for name, value in options.items() if not privacy.is_secret(name)}
    return {name: privacy.without_paths(value) if isinstance(value, str) else value for name, value in kept.items()}


def _instances(study: Study, packer: Packer) -> list[Row]:
    names = {case.instance: privacy.without_paths(case.instance) for case in study.cases}
    if len(set(names.values())) < len(names):
        raise InputError("an archive holds no absolute path, and without theirs two instances have one name")
    entries = []
    for case in study.cases:
        title = "-".join([names[case.instance], *(f"{axis}={value}" for axis, value in case.sample.items())])
        entries.append({"name": names[case.instance], "sample": case.sample, "is": packer.pack(case.target, title)})
    return entries


def to_record(study: Study, planned: list[Planned], packer: Packer) -> Row:
    if not all(isinstance(solver, str) for solver in study.solvers):
        raise InputError("an archive needs each solver by its name, such as pyomo:cbc, and cannot hold a solver object")
    if any(privacy.is_secret(axis) for axis in study.sweep):
        raise InputError("an archive holds no licence key, so it cannot hold a sweep of one")
    conditions = asdict(study.conditions) | {"options": _public_options(study.conditions.options)}
    return {
        "format": f"mkm-{FORMAT}",
        "version": VERSION,
        "mkm-models": __version__,
        "formulations": {name: packer.pack(function, name) for name, function in study.formulations.items()},
        "methods": {name: packer.pack(function, name) for name, function in study.methods.items()},
        "solvers": study.solvers,
        "sweep": {axis: [packer.pack(value, axis) for value in values] for axis, values in study.sweep.items()},
        "solver_seeds": study.solver_seeds,
        "permutations": study.permutations,
        "conditions": conditions,
        **_registered(planned, packer),
        "instances": _instances(study, packer),
        "code": packer.code,
    }


def from_record(record: Row, unpacker: Unpacker, folder: Path) -> Study:
    """The plug-ins must have run."""

    def unpacked(values: Row) -> Row:
        return {name: unpacker.unpack(value) for name, value in values.items()}

    for registration in record["registrations"]:
        register_formulation(**unpacked(registration))
    return Study(
        cases=[Case(entry["name"], unpacker.unpack(entry["is"]), entry["sample"]) for entry in record["instances"]],
        formulations=unpacked(record["formulations"]),
        solvers=record["solvers"],
        methods=unpacked(record["methods"]),
        sweep=unpacked(record["sweep"]),
        solver_seeds=record["solver_seeds"],
        permutations=record["permutations"],
        conditions=Conditions(**record["conditions"]),
        folder=(folder / DATA).resolve(),
    )
