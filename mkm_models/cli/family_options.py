"""The options of a family from outside the package, which are the fields of its problem."""

import itertools
from collections.abc import Callable
from dataclasses import MISSING, Field, fields, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer
from typer.core import TyperCommand

from ..errors import MKMError
from . import terminal
from .command import Reply, command
from .options import ModelOptions, option
from .plugins import run_plugin

if TYPE_CHECKING:
    from ..core.problem import Problem

HELP = ["--help", "-h"]


def _declared(kind: "type[Problem]", field: Field[Any]) -> tuple[str, object, None]:
    """A number or a switch keeps its type, and anything else is text."""
    named = [getattr(part, "__name__", str(part)) for part in get_args(field.type) or str(field.type).split(" | ")]
    named = [field.type.__name__] if isinstance(field.type, type) else [name for name in named if "None" not in name]
    value = {"bool": bool, "int": int, "float": float}.get(named[0], str) if len(named) == 1 else str
    flag = f"--{field.name.replace('_', '-')}"
    text = kind.help_for(field.name) or f"The parameter {field.name}"
    text = f"{text[0].upper()}{text[1:].rstrip('.')}." + (
        "" if field.default in (MISSING, None) else f" Default: {field.default}."
    )
    declaration = f"{flag}/--no-{flag[2:]}" if value is bool else flag
    return field.name, Annotated[value | None, option(text, declaration, panel="Model")], None


def _options_for(words: list[str], taken: set[str]) -> type:
    """`ModelOptions` with the fields of the model that the command line names, once its plugins have run."""
    from ..api import family_named

    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--plugin=") else [word])]
    for flag, path in itertools.pairwise(words):
        if flag == "--plugin":
            run_plugin(path)
    # The model is the first word that is neither a flag nor, as far as can be told yet, the value of one.
    loose = [
        word for before, word in itertools.pairwise(["", *words]) if not word.startswith("-") and before[:1] != "-"
    ]
    for word in loose[:1] + [word for word in words if not word.startswith("-")]:
        try:
            kind = family_named(word).problem
        except MKMError as error:
            if "unknown model" in str(error):
                continue
            raise
        own = [_declared(kind, field) for field in fields(kind) if field.name not in {"data", *taken}]
        return make_dataclass("ModelOptions", own, bases=(ModelOptions,))
    return ModelOptions


def with_family_options(function: Callable[..., Reply]) -> type[TyperCommand]:
    """The class of a command that looks for a family's own options, if it meets one that it does not know."""

    class Command(TyperCommand):
        def get_help_option(self, context: Any) -> Any:
            if (found := super().get_help_option(context)) is not None:
                found.metavar = ""  # a flag takes no value, so its help shows none
            return found

        def make_context(self, info_name: str | None, args: list[str], *more: Any, **settings: Any) -> Any:
            known = {flag for parameter in self.params for flag in (*parameter.opts, *parameter.secondary_opts)}
            strange = [word for word in args if word.startswith("--") and word.split("=")[0] not in known]
            if "--plugin" not in known or not strange or set(args) <= set(HELP):
                return super().make_context(info_name, args, *more, **settings)
            app = typer.Typer(add_completion=False)
            try:
                with terminal.only_our_output():
                    options = _options_for(args, {str(parameter.name) for parameter in self.params})
            except MKMError:  # the command itself will meet the fault again, and report it in the usual way
                lenient = {"ignore_unknown_options": True, "allow_extra_args": True}
                app.command(context_settings=lenient)(command(function))
            else:
                app.command()(command(function, options, run_plugins=False))
            return typer.main.get_command(app).make_context(info_name, args, *more, **settings)

    return Command
