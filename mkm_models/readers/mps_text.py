"""The text of an .mps file, made fit for SCIP's parser.

That parser reads as much of a number as it can, so `1,5` would be 1 and `abc` would be 0. Both are refused here.
"""

import re

from ..errors import InputError, UnsupportedError
from .text import SEVERAL_OBJECTIVES, Prepared, unread_section

NEGATED = "* The model maximises. This file minimises the negated objective."  # as our own .mps says

_END = re.compile(r"\nENDATA\b")
_UNREAD = re.compile(r"\n(GENCONS|PWLOBJ|PWLNAM|PWLCON|SCENARIOS|CSECTION|SETS)\b")
_OBJECTIVE = re.compile(r"\n[ \t]+N[ \t]+(?P<name>\S+)(?P<priority>[ \t]+[-\d]\S*[ \t]+[-\d])?")
_AFTER_RIGHT_SIDES = re.compile(r"\n(?=RANGES|BOUNDS|SOS|QUADOBJ|QMATRIX|QCMATRIX|INDICATORS|ENDATA)")
_SECTIONS_OF_NUMBERS = {"COLUMNS", "RHS", "RANGES", "QUADOBJ", "QMATRIX", "QCMATRIX"}
_BOUNDS_WITH_NUMBER = {"LO", "UP", "FX", "LI", "UI"}
_WORDS_WITH_TWO_ENTRIES = 5  # a name, and twice a row with its number


def _numbers_in(words: list[str], section: str) -> list[str]:
    """The words of a line that must be numbers."""
    if section == "BOUNDS":
        return words[-1:] if words[0] in _BOUNDS_WITH_NUMBER else []
    if section not in _SECTIONS_OF_NUMBERS or "'MARKER'" in words:
        return []
    return words[2::2] if len(words) == _WORDS_WITH_TWO_ENTRIES else words[-1:]


def _require_numbers(text: str) -> None:
    section = ""
    for line_number, line in enumerate(text.split("\n"), 1):
        words = line.partition(" $ ")[0].split()  # a comment may follow a dollar sign
        if not words or line[0] == "*":
            continue
        if not line[0].isspace():
            section = words[0]
            continue
        for word in _numbers_in(words, section):
            try:
                float(word)
            except ValueError:
                raise InputError(f"line {line_number} has {word[:40]!r} where a number should be") from None


def prepare(text: str) -> Prepared:
    if "ROWS" not in text:
        raise InputError("it is not in the MPS format: it has no section ROWS")
    if _END.search(text) is None:
        raise InputError("it has no line ENDATA, so it may have been cut short")
    unread = _UNREAD.search(text)
    if unread is not None:
        raise unread_section(unread[1])
    objective = _OBJECTIVE.search(text)
    if objective is not None and objective["priority"]:
        raise UnsupportedError(SEVERAL_OBJECTIVES)
    _require_numbers(text)
    is_negated = text.startswith(NEGATED)
    # The parser needs these two sections, which other solvers do without.
    if "\nRHS" not in text:
        text = _AFTER_RIGHT_SIDES.sub("\nRHS\n", text, count=1)
    if not text.startswith("NAME") and "\nNAME" not in text:
        text = f"NAME\n{text}"
    return Prepared(text + "\n", "mps", objective["name"] if objective else "", is_negated)
