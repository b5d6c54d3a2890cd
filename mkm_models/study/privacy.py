"""Keeping licence keys and this machine's paths out of what a study hands on."""

import os
import re
import sys
import tempfile
from collections.abc import Mapping

HIDDEN = "(not shown)"
SHORTEST_SECRET = 6  # characters; a shorter value would be found in any number
SECRET_NAME = re.compile(
    r"secret(?!ar|s)|passw|access_?id|token(?!s|i[sz])"
    r"|licen[cs]e_?(id|key)|(api|cloud|isv|wls)_?key|^licen[cs]e$",
    re.IGNORECASE,
)
_LICENCE_LINE = re.compile(
    rf"^.*({SECRET_NAME.pattern}|licen[cs]e|\bWLS|registered to|username|host ?id).*$", re.IGNORECASE | re.MULTILINE
)
_NAME = r"""[^\s/\\"'`,;:|()<>\[\]{}]+"""
ABSOLUTE_PATH = re.compile(
    rf"(?:(?<![\w.:/)\]}}>~*])|(?<=file://)|(?<=[a-z]:))(?:/{_NAME}){{2,}}|(?<!\w)[A-Za-z]:(?:[\\/]+{_NAME})+"
)


def is_secret(name: object) -> bool:
    return SECRET_NAME.search(str(name).rpartition(":")[2]) is not None


def public_options(options: Mapping[str, object]) -> dict[str, object]:
    return {name: HIDDEN if is_secret(name) else value for name, value in options.items()}


def without_keys(values: Mapping[str, object]) -> dict[str, object]:
    """For the user's data, in which a `token` may well be a count: only what could be a key is hidden."""
    texts = {name: value for name, value in values.items() if isinstance(value, str | int)}
    return {**values, **public_options({name: value for name, value in texts.items() if _is_long(value)})}


def _is_long(value: object) -> bool:
    return len(str(value)) >= SHORTEST_SECRET


def secrets_in(options: Mapping[str, object]) -> list[str]:
    """The values of the options, and of the environment's variables, whose names say that they are credentials."""
    values = [str(value) for name, value in options.items() if is_secret(name)]
    values += [value for name, value in os.environ.items() if is_secret(name) and not value.isdigit()]
    return sorted(filter(_is_long, values), key=len, reverse=True)


def without_secrets(text: str, secrets: list[str]) -> str:
    for secret in secrets:
        text = re.sub(rf"(?<![\w.]){re.escape(secret)}(?!\w)", HIDDEN, text)
    return text


def without_paths(text: str) -> str:
    """Each absolute path is cut down to its last name. The folders that we know may have spaces in theirs."""
    known = {os.getcwd(), os.path.expanduser("~"), sys.prefix, tempfile.gettempdir()}
    for folder in sorted((folder for folder in known if " " in folder), key=len, reverse=True):
        text = text.replace(folder, folder.replace(" ", "_"))
    return ABSOLUTE_PATH.sub(lambda path: re.split(r"[\\/]", path[0])[-1], text)


def public_log(log: str, secrets: list[str]) -> str:
    """A solver's log without its lines about the licence."""
    return without_paths(without_secrets(_LICENCE_LINE.sub("(a line is left out)", log), secrets))
