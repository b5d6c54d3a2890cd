"""A problem's parameters are the fields of its dataclass. This declares, checks and stores them."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import MISSING, Field, field, fields
from typing import Any, ClassVar, Protocol, TypeGuard

from ..errors import InputError
from ..files import plain
from ..limits import LARGEST_WEIGHT, ROUNDING
from ..spelling import option

A_FUNCTION = "callable"  # what a file holds in place of a function


class HasParameters(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Field]]


def parameter(default: object = MISSING, help: str = "") -> Any:
    """Declare a field of a problem, with the help that the command line shows for it.

    Args:
        default: Its value if none is given. Without one, the option is required.
        help: A few words on what it means.

    Returns:
        The dataclass field.
    """
    return field(default=default, metadata={"help": help})


def knowledge(help: str, default: object = None) -> Any:
    """An optional field that changes which answer is right. Files name it only if it is given."""
    return field(default=default, kw_only=True, metadata={"help": help, "knowledge": True})


def help_for(problem: HasParameters | type[HasParameters], name: str) -> str:
    return str(problem.__dataclass_fields__[name].metadata.get("help", ""))


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, numbers.Real)


def positive(name: str, value: object, *, zero: bool = False, infinite: bool = False) -> float:
    """The value of a weight such as C, which may also be 0 or infinite if that is said."""
    if isinstance(value, str) and value == "inf":
        value = math.inf
    if not is_number(value) or not (value > 0 or (zero and value == 0)):
        allowed = "a positive number or 0" if zero else "a positive number"
        raise InputError(f"{option(name)} must be {allowed}; got {value}")
    if value > LARGEST_WEIGHT and not (infinite and value == math.inf):
        allowed = f"at most {LARGEST_WEIGHT:g}, or inf" if infinite else f"at most {LARGEST_WEIGHT:g}"
        raise InputError(f"{option(name)} must be {allowed}; got {value}")
    return float(value)


def count(name: str, value: object, most: float, of_what: str) -> int:
    """The value of a count such as K."""
    most = math.floor(most * (1 + ROUNDING))
    if not is_number(value) or not 1 <= value <= most or value != int(value):
        raise InputError(f"{name.upper()} must be a whole number from 1 to {most}, {of_what}; got {value}")
    return int(value)


def _declared(problem: HasParameters) -> list[Field]:
    return [item for item in fields(problem) if item.name != "data"]


def given_knowledge(problem: HasParameters) -> list[str]:
    """The names of the `knowledge` fields that the user has set."""
    optional = [item for item in _declared(problem) if "knowledge" in item.metadata]
    return [item.name for item in optional if getattr(problem, item.name) != item.default]


def values_of(problem: HasParameters) -> dict[str, Any]:
    usual = [item.name for item in _declared(problem) if "knowledge" not in item.metadata]
    return {name: getattr(problem, name) for name in [*usual, *given_knowledge(problem)]}


def stored_parameters(problem: HasParameters) -> dict[str, Any]:
    """As a file holds them."""
    return {name: A_FUNCTION if callable(value) else value for name, value in values_of(problem).items()}


def differences(problem: HasParameters, stored: Mapping[str, object]) -> dict[str, Any]:
    """Those of a file's parameters that are not this problem's. One that the file lacks has its default."""
    differing = {}
    for item in _declared(problem):
        theirs = stored.get(item.name, item.default)
        if plain(theirs) not in (plain(getattr(problem, item.name)), A_FUNCTION):
            differing[item.name] = theirs
    return differing
