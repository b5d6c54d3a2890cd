"""The text of a model file, made fit for SCIP's parser. Every line keeps its number, for the sake of messages.

That parser passes over whatever comes before the objective, and takes a file that ends early for a whole one. Both
would change the model without a word, so both are refused here.
"""

import re
from typing import NamedTuple

from ..errors import InputError, UnsupportedError

ONE = "mkm.one"  # a variable that stands for the number 1, where the parser takes no constant
NEGATED = "* The model maximises. This file minimises the negated objective."  # as our own .mps says

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SIDE = rf"[-+]?\s*(?:{_NUMBER}|(?i:inf(?:inity)?\b))"
_COMMENT = re.compile(r"\\[^\n]*")
_SENSE = re.compile(r"\s*(?P<sense>min|max)(?:imi[sz]e|imum)?\b(?!\s*:)", re.IGNORECASE)
_ROWS_HEADING = re.compile(r"(?<!\S)(?:subject\s+to|such\s+that|st\.?|s\.t\.)(?!\S)", re.IGNORECASE)
_LABEL = re.compile(r"\s*([^\s:]+)\s*:")
_CONSTANT_BEFORE_SIGN = re.compile(rf"((?:\A|[-+:])\s*{_NUMBER})(?=\s*[-+])")
_SPACED_SQUARE = re.compile(r"\^[ \t]+2")
_STARTS_RANGE = re.compile(rf":\s*{_SIDE}\s*[<>=]")
_RANGE = re.compile(
    rf"(?<!\S)(?P<name>[^\s:]+)\s*:(?P<left>\s*{_SIDE}\s*)(?P<sign>[<>])=?(?P<body>[^<>=:]+)(?P=sign)=?"
    rf"(?P<right>\s*{_SIDE})"
)
_LP_END = re.compile(r"(?<!\S)end\s*\Z", re.IGNORECASE)
_MPS_END = re.compile(r"\nENDATA\b")
_LP_UNREAD = re.compile(r"\n[ \t]*(general constraints?|gencons|pwlobj|pwl|scenario\b.*)[ \t]*(?=\n)", re.IGNORECASE)
_MPS_UNREAD = re.compile(r"\n(GENCONS|PWLOBJ|PWLNAM|PWLCON|SCENARIOS|CSECTION|SETS)\b")
_MPS_OBJECTIVE = re.compile(r"\n[ \t]+N[ \t]+(\S+)(?P<priority>[ \t]+[-\d]\S*[ \t]+[-\d])?")
_SEVERAL_OBJECTIVES = "it has several objectives, and a model here has one"

# Inside a name such as Gurobi's `x[1,-2]`, the parser takes these characters for operators. They travel through it as
# characters of Unicode's private area.
_SUBSCRIPT = re.compile(r"\[(?<=[\w\]]\[)[^\s\[\]^*]*\]")
_PRIVATE_AREA = 0xE000
_DISGUISE = {ord(character): _PRIVATE_AREA + ord(character) for character in "[]+-:<>="}
_UNDISGUISE = {disguised: original for original, disguised in _DISGUISE.items()}


class Prepared(NamedTuple):
    """The text for the parser, and what the parser would not tell."""

    text: str
    format: str
    objective_name: str
    is_negated: bool = False


def undisguised(text: str) -> str:
    """A name or a message from the parser, in the file's own characters."""
    return text if text.isascii() else text.translate(_UNDISGUISE)


def prepare(text: str, format: str) -> Prepared:
    """`format` is `lp` or `mps`."""
    if not text.strip():
        raise InputError("the file is empty")
    return _prepare_lp(text) if format == "lp" else _prepare_mps(text)


def _refuse_unread(section: re.Match[str] | None) -> None:
    if section is not None:
        raise UnsupportedError(
            f"its section `{section[1]}` is not read. A model may hold linear and quadratic rows, indicators and SOS "
            "constraints."
        )


def _prepare_mps(text: str) -> Prepared:
    objective = _MPS_OBJECTIVE.search(text)
    if "ROWS" not in text:
        raise InputError("it is not in the MPS format: it has no section ROWS")
    if _MPS_END.search(text) is None:
        raise InputError("it has no line ENDATA, so it may have been cut short")
    _refuse_unread(_MPS_UNREAD.search(text))
    if objective is not None and objective["priority"]:
        raise UnsupportedError(_SEVERAL_OBJECTIVES)
    return Prepared(text + "\n", "mps", objective[1] if objective else "", text.startswith(NEGATED))


def _prepare_lp(text: str) -> Prepared:
    text = _COMMENT.sub("", text).replace("\xa0", " ").replace("−", "-")
    sense = _SENSE.match(text)
    if sense is None:
        beginning = " ".join(text[:1000].split())[:30]
        raise InputError(
            f"it begins with {beginning!r}, where the CPLEX LP format has Minimize or Maximize. "
            "A comment must start with a backslash."
        )
    if _LP_END.search(text.rstrip()[-len(" end") :]) is None:
        raise InputError("its last line is not End, so it may have been cut short")
    _refuse_unread(_LP_UNREAD.search(text))
    rest = _SPACED_SQUARE.sub("^2", text[sense.end() :])
    rest = _SUBSCRIPT.sub(lambda subscript: subscript[0].translate(_DISGUISE), rest)
    if rest.lstrip(" \t").lower().startswith("multi-objective"):
        raise UnsupportedError(_SEVERAL_OBJECTIVES)

    heading = _ROWS_HEADING.search(rest)
    objective = rest if heading is None else rest[: heading.start()]
    rows = rest[len(objective) :]
    if heading is not None:
        objective = _CONSTANT_BEFORE_SIGN.sub(rf"\1 {ONE}", objective)
    if _STARTS_RANGE.search(rows):
        rows = _RANGE.sub(_two_rows, rows)
    label = _LABEL.match(objective)
    whole = text[: sense.end("sense")] + objective + rows + "\n"
    return Prepared(whole, "lp", undisguised(label[1]) if label else "")


def _two_rows(ranged: re.Match[str]) -> str:
    """`r: 1 <= x <= 2` as the two rows that our own files have for a range."""
    lower = ranged["left"] if ranged["sign"] == "<" else ranged["right"]
    upper = ranged["right"] if ranged["sign"] == "<" else ranged["left"]
    on_one_line = ranged["body"].replace("\n", " ")
    return f"{ranged['name']}.lo: {ranged['body']} >= {lower} {ranged['name']}.hi: {on_one_line} <= {upper} "
