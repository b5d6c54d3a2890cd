"""The options of a model, which are the fields of its problem: for our families and for those from outside alike."""

import contextlib
import inspect
import itertools
import os
import re
import types
import typing
from collections.abc import Collection, Mapping, Sequence
from dataclasses import MISSING, Field, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Annotated

from ..core.parameters import help_for
from ..errors import InputError
from ..text import number
from .options import option, value_of
from .plugins import run_plugin

if TYPE_CHECKING:
    from ..core.problem import Problem

_PLAIN_TYPES = {"bool": bool, "int": int, "float": float}


@dataclass(frozen=True)
class ModelOptions:
    """The model's options that the user gave, and the files of `--plugin`, which have run."""

    values: Mapping[str, object] = field(default_factory=dict)
    plugins: Sequence[str] = ()

    def given(self) -> dict[str, object]:
        return dict(self.values)

    def without(self, names: Collection[str]) -> "ModelOptions":
        return replace(self, values={name: value for name, value in self.values.items() if name not in names})

    def over_defaults(self, model: str, source: str) -> dict[str, object]:
        """An instance's parameters are defaults for its own model."""
        from ..data.library import instances

        instance = None if os.path.exists(source) else instances().get(source)
        defaults = instance.parameters if instance is not None and instance.model == model else {}
        return defaults | self.given()

    @property
    def files(self) -> list[str]:
        """Those that the plugins and options name, such as that of `--links`."""
        named = [value for value in self.values.values() if isinstance(value, str) and os.path.isfile(value)]
        return [*self.plugins, *named]


@dataclass(frozen=True)
class FieldOption:
    """The option for the fields of one name. The first of its `problems` decides the type."""

    name: str
    problems: list["type[Problem]"]

    def _field_of(self, problem: "type[Problem]") -> "Field[object]":
        return next(item for item in fields(problem) if item.name == self.name)

    @property
    def _type_names(self) -> set[str]:
        """Those of the members of a union, apart from None."""
        annotation = self._field_of(self.problems[0]).type
        if isinstance(annotation, str):  # under `from __future__ import annotations`
            return set(re.split(r"\s*\|\s*", annotation)) - {"None"}
        is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
        members = typing.get_args(annotation) if is_union else [annotation]
        return {getattr(member, "__name__", "") for member in members} - {"NoneType"}

    @property
    def _type(self) -> type:
        """A number or a switch keeps its type, and anything else is text."""
        names = self._type_names
        return _PLAIN_TYPES.get(min(names), str) if len(names) == 1 else str

    def value(self, given: object) -> object:
        """Where a field takes a number or a word, text that spells a number is one."""
        if isinstance(given, str) and self._type_names & {"int", "float"}:
            return value_of(given)
        return given

    def _help(self) -> str:
        """Such as `The kernel. For nmkm, svm (default rbf); s3vm (default linear).`"""
        texts = (help_for(problem, self.name) for problem in self.problems)
        meaning = next(filter(None, texts), f"the parameter {self.name}").rstrip(".")
        by_default: dict[str, list[str]] = {}
        for problem in self.problems:
            default = self._field_of(problem).default
            is_shown = default is not MISSING and default is not False and isinstance(default, int | float | str)
            by_default.setdefault(f" (default {number(default)})" if is_shown else "", []).append(problem.name)
        users = "; ".join(", ".join(names) + default for default, names in by_default.items())
        return f"{meaning[0].upper()}{meaning[1:]}. For {users}."

    @property
    def parameter(self) -> inspect.Parameter:
        """As Typer reads it from a function's signature."""
        word = self.name.replace("_", "-")
        has_opposite = self._type is bool and not word.startswith("no-")
        flags = f"--{word}/--no-{word}" if has_opposite else f"--{word}"
        declared = option(self._help(), flags, panel="Model", metavar="VALUE" if self._type is str else None)
        annotation = Annotated[self._type | None, declared]  # type: ignore[name-defined]
        return inspect.Parameter(self.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def run_plugins(words: Sequence[str]) -> None:
    """They must run before the command line is parsed, since their families bring options."""
    for before, word in itertools.pairwise(["", *words]):
        if before == "--plugin":
            run_plugin(word)
        elif word.startswith("--plugin="):
            run_plugin(word.removeprefix("--plugin="))


def _named_models(words: Sequence[str]) -> list[str]:
    """Those in the first word that names any. Asking for a name loads a family that another package installed."""
    from ..api import family_named

    found = []
    for word in words:
        if re.fullmatch(r"\w[\w, -]*", word):
            for name in word.split(","):
                with contextlib.suppress(InputError):  # the command meets the same fault, if this word is its model
                    found.append(family_named(name.strip()).problem.name)
        if found:
            break
    return found


def field_options(words: Sequence[str]) -> list[FieldOption]:
    """The options of all known families, so that a refusal can list those of the model that `words` name."""
    from .. import api  # noqa: F401 (it makes our own families known)
    from ..core.registry import FAMILIES

    named = _named_models(words)
    problems = sorted((family.problem for family in FAMILIES.values()), key=lambda problem: problem.name not in named)
    options: dict[str, FieldOption] = {}
    for problem in problems:
        for item in fields(problem):
            if item.init and item.name != "data":
                options.setdefault(item.name, FieldOption(item.name, [])).problems.append(problem)
    return sorted(options.values(), key=lambda found: found.name)
