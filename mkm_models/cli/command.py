"""What every command shares: option groups, --json, error messages and exit codes."""

import contextlib
import functools
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Annotated, Any, get_args

import typer

from ..errors import InputError, MKMError
from ..files import to_json
from ..spelling import on_command_line
from . import terminal
from .interrupts import interrupted
from .options import ModelOptions, option
from .plugins import run_plugin


@dataclass
class Reply:
    """A command's result: the object for --json, the way to show it to a person, and whether it succeeded."""

    record: dict[str, Any]
    show: Callable[[], None]
    ok: bool = True
    warnings: Sequence[str] = ()
    error: InputError | None = None  # a file that could not be written, which must not cost the user the result


def saving(reply: Reply, *steps: Callable[[], object]) -> Reply:
    for step in steps:
        try:
            step()
        except InputError as error:
            reply.error = reply.error or error
    return reply


def _failure(error: BaseException) -> tuple[str, int]:
    if isinstance(error, KeyboardInterrupt) or interrupted.is_set():  # a library may disguise it, as an ImportError
        return "interrupted", 130
    if isinstance(error, MemoryError):
        return "out of memory; use fewer rows", 1
    if isinstance(error, MKMError | OSError):
        return str(error), 2 if isinstance(error, InputError) else 1
    return f"unexpected {type(error).__name__}: {error}. This is a bug; MKM_DEBUG=1 shows where.", 1


def _respond(work: Callable[[], Reply], as_json: bool) -> int:
    try:
        with terminal.only_our_output(), on_command_line():
            reply = work()
        for warning in reply.warnings:
            terminal.complain("warning", warning)
        if as_json:
            print(to_json(reply.record | ({"error": str(reply.error)} if reply.error else {})), end="")
        else:
            reply.show()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return 141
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
    return 2 if reply.error else int(not reply.ok)


def command(
    function: Callable[..., Reply], model_options: type = ModelOptions, run_plugins: bool = True
) -> Callable[..., None]:
    """Make a Typer command of `function`. A parameter whose type is a dataclass becomes that group's options."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, Any] = {}
    keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    for name, parameter in inspect.signature(function).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = model_options if parameter.annotation is ModelOptions else parameter.annotation
            parameters += [keyword(f.name, default=f.default, annotation=f.type) for f in fields(groups[name])]
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))
    flag = Annotated[bool, option("Print one JSON object, and nothing else, on standard output.", "--json")]
    parameters.append(keyword("as_json", default=False, annotation=flag))

    if "model" in inspect.signature(function).parameters:
        files = option(
            "Run this Python file first, for its families and formulations; repeatable.", "--plugin", metavar="FILE"
        )
        parameters.append(keyword("plugins", default=None, annotation=Annotated[list[str] | None, files]))

    for parameter in parameters:
        kind, declared = get_args(parameter.annotation)
        if kind in (bool, bool | None):
            declared.metavar = ""  # a flag takes no value, so its help shows none

    def run(as_json: bool, plugins: list[str] | None = None, **given: Any) -> None:
        def work() -> Reply:
            for path in plugins if plugins and run_plugins else ():
                run_plugin(path)
            return function(**given)

        for name, group in groups.items():
            given[name] = group(**{field.name: given.pop(field.name) for field in fields(group)})
        raise typer.Exit(_respond(work, as_json))

    run.__doc__, run.__name__ = function.__doc__, function.__name__
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
