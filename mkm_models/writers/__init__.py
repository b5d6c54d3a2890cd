"""Model files: one module per format, and the table of what each can hold."""

import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, UnsupportedError
from ..standard import Feature, Form
from . import lp, mps, nl, sdpa

Files = dict[Path, Iterable[str]]


class Format(NamedTuple):
    takes: frozenset[Feature]
    files: Callable[[Form, Path], Files]


_QUADRATIC = frozenset(Feature) - {Feature.NONLINEAR, Feature.INDICATOR, Feature.PSD}
FORMATS = {
    ".lp": Format(_QUADRATIC | {Feature.INDICATOR}, lambda form, path: {path: lp.lines(form)}),
    ".mps": Format(_QUADRATIC, lambda form, path: {path: mps.lines(form)}),
    ".nl": Format(_QUADRATIC | {Feature.NONLINEAR}, nl.files),
    ".dat-s": Format(frozenset({Feature.PSD}), lambda form, path: {path: sdpa.lines(form)}),
}


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"cannot tell the format of {path}: end its name in {', '.join(FORMATS)}")
    return path.suffix.lower()


def render(form: Form, path: Path) -> Files:
    """The text of the model file at `path` and of its side files. Refuses a format that would lose anything."""
    suffix = format_of(path)
    lost = form.missing(FORMATS[suffix].takes)
    if lost:
        fitting = ", ".join(name for name, other in FORMATS.items() if not form.missing(other.takes)) or "none"
        raise UnsupportedError(f"a {suffix} file cannot hold {lost}. Formats that can hold this model: {fitting}.")
    if not form.size:
        raise InputError("the model has no variables in use, so there is nothing to write")
    if suffix == ".mps" and mps.is_negated(form):
        cause = "not every reader of .mps can maximise, so the file minimises the negated objective"
        warnings.warn(f"{cause}; an .lp file keeps the sense", stacklevel=4)
    return FORMATS[suffix].files(form, path)
