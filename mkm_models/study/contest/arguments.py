"""From the arguments of `compare`, in their many forms, to named cases and contestants."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.formulation import is_model
from ...core.problem import Problem
from ...errors import InputError
from ...readers import is_model_file
from ...text import listing, printable
from .definition import DATA_AXES, Alternatives, Case, Function, ModelFile


def points_of(sweep: Mapping[str, Sequence[object]]) -> Iterator[dict[str, object]]:
    return (dict(zip(sweep, values)) for values in itertools.product(*sweep.values()))


def checked_sweep(sweep: Mapping[str, Iterable[object]] | None) -> dict[str, list[object]]:
    axes = {}
    for name, values in (sweep or {}).items():
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise InputError(f"the sweep of {name!r} needs a list of values; got {values!r}")
        axes[name] = [value.item() if isinstance(value, np.generic) else value for value in values]
        if not axes[name]:
            raise InputError(f"cannot sweep {name!r} over no values")
    return axes


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_pyomo(value: object) -> bool:
    return not isinstance(value, pd.DataFrame | pd.Series) and is_model(value)


def _as_list(value: object) -> list:
    is_whole = _is_pyomo(value) or _is_path(value) or isinstance(value, pd.DataFrame)
    return list(value) if isinstance(value, Iterable) and not is_whole else [value]


def _function_name(function: object) -> str:
    if isinstance(function, functools.partial):
        return " ".join([_function_name(function.func), *(f"{key}={item}" for key, item in function.keywords.items())])
    return getattr(function, "__name__", type(function).__name__).strip("<>")


def _uniquely(named: Iterable[tuple[object, object]]) -> dict[str, object]:
    """A name that is taken gets the item's place."""
    found: dict[str, object] = {}
    for place, (given, item) in enumerate(named, 1):
        name = printable(given)
        found[f"{name} ({place})" if name in found else name] = item
    return found


def contestants_by_name(given: object) -> dict[str, Function | None]:
    """Names, functions, or a mapping of names to functions."""
    if isinstance(given, Mapping):
        wrong = [name for name, function in given.items() if function is not None and not callable(function)]
        if wrong:
            raise InputError(f"the contestant {wrong[0]!r} must be a function of an instance")
        return _uniquely(given.items())  # type: ignore[return-value]
    items = list(dict.fromkeys(_as_list(given)))
    named = [(_function_name(item), item) if callable(item) else (getattr(item, "name", item), None) for item in items]
    return _uniquely(named)  # type: ignore[return-value]


def short_names(paths: Sequence[str | os.PathLike[str]]) -> list[str]:
    """The ends of the paths, with as many folders as tell them apart."""
    parts = [Path(os.path.abspath(path)).parts[1:] for path in paths]
    length = 1
    while len({own[-length:] for own in parts}) < len(set(parts)):
        length += 1
    return ["/".join(own[-length:]) for own in parts]


def _without_suffixes(file: Path) -> str:
    """Without .lp or .mps, and without the suffix of a compressed file."""
    return file.stem if file.suffix.lower() in (".lp", ".mps") else Path(file.stem).stem


def _from_folders(folders: Sequence[str | os.PathLike[str]]) -> dict[str, object]:
    """Each folder is a contestant, and files of the same name are one instance."""
    instances: dict[str, dict[str, object]] = {}
    for contestant, folder in zip(short_names(folders), folders):
        files = [file for file in sorted(Path(folder).iterdir()) if is_model_file(file) and file.name[0] != "."]
        if not files:
            raise InputError(f"the folder {folder} holds no model file, .lp or .mps")
        for file in files:
            models = instances.setdefault(printable(_without_suffixes(file)), {})
            if contestant in models:
                raise InputError(f"the folder {folder} has two model files called {_without_suffixes(file)}")
            models[contestant] = file
    return dict(instances)


def _instance_name(instance: object, place: int, several_models: bool) -> str:
    if isinstance(instance, Problem):
        return f"{instance.data.name}, {instance.name}" if several_models else instance.data.name
    if isinstance(instance, int | float) or (isinstance(instance, tuple) and all(map(np.isscalar, instance))):
        return str(instance)
    name = _function_name(instance) if hasattr(instance, "__name__") else getattr(instance, "name", None)
    return name if isinstance(name, str) else f"instance {place}"


def _by_name(given: object, has_functions: bool) -> dict[str, object]:
    if isinstance(given, Mapping):
        return _uniquely(given.items())
    instances = _as_list(given)
    if instances and all(map(_is_path, instances)):
        if not has_functions and all(map(os.path.isdir, instances)):
            return _from_folders(instances)
        return _uniquely(zip(short_names(instances) if all(map(os.path.exists, instances)) else instances, instances))
    several_models = len({instance.name for instance in instances if isinstance(instance, Problem)}) > 1
    names = [
        Path(instance).name if _is_path(instance) else _instance_name(instance, place, several_models)
        for place, instance in enumerate(instances, 1)
    ]
    return _uniquely(zip(names, instances))


def _sampled(source: object, sample: dict[str, object]) -> object:
    """The instance at a point of the data axes. A function is given them; a problem has its labels hidden anew."""
    if callable(source) and not _is_pyomo(source):
        return source(**sample)
    if not sample:
        return source
    if not isinstance(source, Problem):
        raise InputError(f"a sweep of {listing(sample)} needs a problem, or a function that makes the instance")
    data = source.given_data or source.data
    if not data.truth.all():
        raise InputError(f"a sweep of {listing(sample)} needs the labels of all rows, in order to hide others")
    counts = {"labelled": int((data.y != 0).sum()), "unlabelled": int((data.y == 0).sum())}
    return source.with_parameters(data=data.revealed().hide_labels(**counts | sample))  # type: ignore[arg-type]


def _as_model(source: object) -> object:
    if _is_path(source) and is_model_file(source):  # type: ignore[arg-type]
        return ModelFile.at(source)  # type: ignore[arg-type]
    if not _is_pyomo(source):
        shown = f"the name {source!r}" if _is_path(source) else type(source).__name__
        raise InputError(
            "expected a problem such as NMKM or SMKM, a Pyomo model, or a file that ends in .lp or .mps; "
            f"got {shown}. Any other instance needs a function that builds its model."
        )
    return source


def _target(instance: object, has_functions: bool) -> object:
    if has_functions or isinstance(instance, Problem):
        return instance
    if isinstance(instance, Mapping):
        return Alternatives({printable(name): _as_model(source) for name, source in instance.items()})
    return _as_model(instance)


def cases_of(given: object, sweep: Mapping[str, list[object]], has_functions: bool) -> list[Case]:
    """With `has_functions`, an instance is whatever those take. Otherwise it must be a problem or a model."""
    data_axes = {name: values for name, values in sweep.items() if name in DATA_AXES}
    return [
        Case(name, _target(_sampled(source, sample), has_functions), sample)
        for name, source in _by_name(given, has_functions).items()
        for sample in points_of(data_axes)
    ]
