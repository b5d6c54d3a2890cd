"""What the words of `compare` stand for: instances, contestants and a sweep."""

import contextlib
import functools
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError, UnboundedError
from ...spelling import option
from .. import options as o
from ..plugins import run_plugin
from ..target import Target

if TYPE_CHECKING:
    from ...core.problem import Problem

Axes = dict[str, list[object]]
FUNCTION_MARK = ".py:"


def _swept_problem(target: Target, axes: Axes, **sample: int) -> "Problem":
    """The problem on one `sample` of the data, at the first point of the sweep that is allowed."""
    from ...api import parameters_of
    from ...study.tuning import grid_of

    target = replace(target, reading=replace(target.reading, **sample))  # type: ignore[arg-type]
    *others, last = grid_of({name: values for name, values in axes.items() if name in parameters_of(target.model)}, {})
    for point in others:
        with contextlib.suppress(UnboundedError):
            return target.problem(**point)
    return target.problem(**last)


def problems_of(whole: Target, data: list[str], axes: Axes, cautions: list[str]) -> dict[str, object]:
    """For each model and file, a function of the data's sample. Each of several models gets the options that it has."""
    from ...api import parameters_of
    from ...study.contest.arguments import short_names

    models = list(dict.fromkeys(name.strip() for name in whole.model.split(",")))
    replace(whole, model=models[0], data=data[0] if data else None).source()
    several = len(models) > 1
    of_any = {name for model in models for name in parameters_of(model)}

    def problem_of(model: str, source: str, **sample: int) -> "Problem":
        parameters = whole.parameters.without(of_any - set(parameters_of(model)))
        problem = _swept_problem(Target(model, source, parameters, whole.reading), axes, **sample)
        cautions.extend(text for text in problem.warnings if not (several and "is supervised" in text))
        return problem

    return {
        f"{name}, {model}" if several else name: functools.partial(problem_of, model, source)
        for name, source in zip(short_names(data), data)
        for model in models
    }


def contestants_of(words: list[str] | None) -> dict[str, Callable[..., object] | None]:
    """A word is a name, or `FILE.py:FUNCTION`. After a comma comes another function, of that file or another."""
    found: dict[str, Callable[..., object] | None] = {}
    namespace_of = functools.cache(run_plugin)
    for word in words or ():
        if FUNCTION_MARK not in word:
            found[word] = None
            continue
        file = ""
        for part in word.split(","):
            before, _, name = part.strip().rpartition(":")
            file = before or file
            function = namespace_of(file).get(name)
            if not callable(function):
                raise InputError(f"{file} has no function {name!r}")
            found[f"{Path(file).stem}.{name}" if name in found else name] = function
    return found


def own_instances(whole: Target, data: list[str]) -> object:
    """The model files and folders, or what the user's functions are given: a file as its Path, a number as one."""
    from ...study.contest.arguments import short_names

    given = [*whole.parameters.given(), *whole.reading.given()]
    if given:
        raise InputError(f"{option(min(given))} needs MODEL DATA; your own models are taken as they stand")
    if FUNCTION_MARK not in whole.model:
        return [whole.model, *data]
    if not data:
        raise InputError(f"{whole.model} needs instances: files, numbers or words, which each function is given")
    if all(map(os.path.exists, data)):
        return dict(zip(short_names(data), map(Path, data)))
    return {word: Path(word) if os.path.exists(word) else o.value_of(word) for word in data}


def sweep_of(texts: list[str] | None, keeps_case: bool) -> Axes:
    """The name of a solver's option keeps its case, and so does a keyword of the user's functions."""
    axes: Axes = {}
    for name, values in o.assignments(texts, "--sweep").items():
        ((keyword, parsed),) = o.axes_of([f"{name}={values}"], "--sweep").items()
        axes[name if keeps_case or ":" in name else keyword] = list(parsed)
    return axes
