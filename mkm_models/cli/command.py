"""From a function to a command: its options, --json, error messages and exit codes.

Typer makes an option of each parameter. A parameter whose type is a dataclass stands for all of its fields, and one of
the type `ModelOptions` for the fields of the problems.
"""

import contextlib
import inspect
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, is_dataclass
from typing import Annotated, Any, get_args

import typer
from typer.core import TyperCommand

from ..child.interrupts import SIGNALLED, interrupted
from ..errors import InputError, MKMError
from ..files import to_json
from ..spelling import on_command_line
from . import terminal
from .model_options import FieldOption, ModelOptions, field_options, run_plugins
from .options import option

SUCCEEDED = 0
FAILED = 1
BAD_INPUT = 2
BROKEN_PIPE = 141  # as a shell reports SIGPIPE


@dataclass
class Reply:
    """A command's result: the object for --json, the way to show it to a person, and whether it succeeded."""

    record: Mapping[str, object]
    show: Callable[[], None]
    ok: bool = True
    warnings: Sequence[str] = ()
    error: InputError | None = None  # a file that could not be written, which must not cost the user the result


def saving(reply: Reply, *steps: Callable[[], object]) -> Reply:
    """Run each step that writes a file. One that fails becomes the reply's error."""
    for step in steps:
        try:
            step()
        except InputError as error:
            reply.error = reply.error or error
    return reply


def _failure(error: BaseException) -> tuple[str, int]:
    """The message and the exit code."""
    if isinstance(error, KeyboardInterrupt) or interrupted.is_set():  # a library may disguise it, as an ImportError
        return "interrupted", SIGNALLED + signal.SIGINT
    if isinstance(error, MemoryError):
        return "out of memory; use fewer rows", FAILED
    if isinstance(error, MKMError | OSError):
        return str(error), BAD_INPUT if isinstance(error, InputError) else FAILED
    return f"unexpected {type(error).__name__}: {error}. This is a bug; MKM_DEBUG=1 shows where.", FAILED


def _respond(work: Callable[[], Reply], as_json: bool) -> int:
    try:
        with terminal.only_our_output(), on_command_line():
            reply = work()
        for warning in reply.warnings:
            terminal.complain("warning", warning)
        if as_json:
            failure = {"error": str(reply.error)} if reply.error else {}
            print(to_json({**reply.record, **failure}), end="")
        else:
            reply.show()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), terminal.STANDARD_OUTPUT)
        return BROKEN_PIPE
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("MKM_DEBUG"):
            raise
        message, code = _failure(error)
        terminal.complain("error", message)
        if as_json:
            with contextlib.suppress(OSError):
                print(to_json({"ok": False, "error": message}), end="", flush=True)
        return code
    if reply.error:
        terminal.complain("error", reply.error)
        return BAD_INPUT
    return SUCCEEDED if reply.ok else FAILED


def _keyword(name: str, default: object, annotation: object) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _leaves(function: Callable[..., object]) -> Iterator[inspect.Parameter]:
    """Its parameters, with each group of options replaced by the group's own."""
    for parameter in inspect.signature(function).parameters.values():
        if is_dataclass(parameter.annotation) and parameter.annotation is not ModelOptions:
            yield from _leaves(parameter.annotation)  # type: ignore[arg-type]
        else:
            yield parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)


def _called(function: Callable[..., Any], given: Mapping[str, object], model_options: ModelOptions) -> Any:
    """Call a command's function, or make a group of options, with what the command line gave."""
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.annotation is ModelOptions:
            arguments[name] = model_options
        elif is_dataclass(parameter.annotation):
            arguments[name] = _called(parameter.annotation, given, model_options)  # type: ignore[arg-type]
        else:
            arguments[name] = given[name]  # type: ignore[assignment]
    return function(**arguments)


def _takes_model(function: Callable[..., Reply]) -> bool:
    return any(parameter.annotation is ModelOptions for parameter in _leaves(function))


def _callback(function: Callable[..., Reply], of_models: list[FieldOption], fault: MKMError | None) -> Callable:
    """What Typer calls: `function`, with one flat list of parameters. A `fault` is reported in its place."""
    parameters = [parameter for parameter in _leaves(function) if parameter.annotation is not ModelOptions]
    as_json = option("Print one JSON object, and nothing else, on standard output.", "--json")
    parameters.append(_keyword("as_json", False, Annotated[bool, as_json]))
    if _takes_model(function):
        plugin = option("Run this Python file first, for its families; repeatable.", "--plugin", metavar="FILE")
        parameters.append(_keyword("plugin", None, Annotated[list[str] | None, plugin]))
    taken = {parameter.name for parameter in parameters}
    of_models = [field for field in of_models if field.name not in taken]
    parameters[:0] = [field.parameter for field in of_models]
    for parameter in parameters:
        kind, declared = get_args(parameter.annotation)
        if kind in (bool, bool | None):
            declared.metavar = ""  # a flag takes no value, so its help shows none

    def run(**given: Any) -> None:
        def work() -> Reply:
            if fault is not None:
                raise fault
            values = {field.name: field.value(given[field.name]) for field in of_models}
            values = {name: value for name, value in values.items() if value is not None}
            return _called(function, given, ModelOptions(values, given.get("plugin") or ()))

        raise typer.Exit(_respond(work, given["as_json"]))

    run.__doc__ = function.__doc__
    run.__name__ = function.__name__
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


class PlainHelp:
    """For a command or a group: --help is a flag too."""

    def get_help_option(self, context: Any) -> Any:
        found = super().get_help_option(context)  # type: ignore[misc]
        if found is not None:
            found.metavar = ""
        return found


class _Command(PlainHelp, TyperCommand):
    pass


def _command_for(function: Callable[..., Reply], words: list[str]) -> Any:
    """The command with the options of every family that is known, once the plugins among its `words` have run."""
    of_models = []
    fault = None
    if _takes_model(function):
        try:
            with terminal.only_our_output(), on_command_line():
                run_plugins(words)
                of_models = field_options(words)
        except MKMError as error:
            fault = error
    settings = {} if fault is None else {"ignore_unknown_options": True, "allow_extra_args": True}
    single = typer.Typer(add_completion=False)
    single.command(cls=_Command, context_settings=settings)(_callback(function, of_models, fault))
    return typer.main.get_command(single)


def add_command(app: typer.Typer, function: Callable[..., Reply], group: str) -> None:
    """List `function` under a heading of --help. Its options, which load the models, are made on first use."""

    class Listed(TyperCommand):
        @property
        def params(self) -> list:
            return _command_for(function, []).params

        @params.setter
        def params(self, placeholder: list) -> None:
            pass

        def make_context(self, info_name: str | None, args: list[str], *more: Any, **settings: Any) -> Any:
            return _command_for(function, args).make_context(info_name, args, *more, **settings)

    app.command(function.__name__, cls=Listed, help=inspect.getdoc(function), rich_help_panel=group)(lambda: None)
