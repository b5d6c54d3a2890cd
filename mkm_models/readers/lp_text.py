"""The text of an .lp file, made fit for SCIP's parser. Every line keeps its number, for the sake of messages.

That parser passes over whatever comes before the objective, and takes a file that ends early for a whole one. Both
would change the model without a word, so both are refused here.
"""

import re

from ..errors import InputError, UnsupportedError
from .text import SEVERAL_OBJECTIVES, Prepared, unread_section

ONE = "mkm.one"  # a variable that stands for the number 1, where the parser takes no constant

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
_END = re.compile(r"(?<!\S)end\s*\Z", re.IGNORECASE)
_UNREAD = re.compile(r"\n[ \t]*(general constraints?|gencons|pwlobj|pwl|scenario\b.*)[ \t]*(?=\n)", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"[-+\s<>=:](\d+,\d+)")
_SUBTRACTED_PRODUCTS = re.compile(r"-(?P<space>\s*)\[(?P<products>[^\]]*)\]")
_SIGN_OF_TERM = re.compile(r"(?<![\d.][eE])[-+]")

# Inside a name such as Gurobi's `x[1,-2]`, the parser takes these characters for operators. They travel through it as
# characters of Unicode's private area.
_SUBSCRIPT = re.compile(r"\[(?<=[\w\]]\[)[^\s\[\]^*]*\]")
_PRIVATE_AREA = 0xE000
_DISGUISE = {ord(character): _PRIVATE_AREA + ord(character) for character in "[]+-:<>="}
_UNDISGUISE = {disguised: original for original, disguised in _DISGUISE.items()}


def undisguised(text: str) -> str:
    """A name or a message from the parser, in the file's own characters."""
    return text if text.isascii() else text.translate(_UNDISGUISE)


def prepare(text: str) -> Prepared:
    text = _COMMENT.sub("", text).replace("\xa0", " ").replace("−", "-")
    sense = _SENSE.match(text)
    if sense is None:
        beginning = " ".join(text[:1000].split())[:30]
        raise InputError(
            f"it begins with {beginning!r}, where the CPLEX LP format has Minimize or Maximize. "
            "A comment must start with a backslash."
        )
    if _END.search(text.rstrip()[-len(" end") :]) is None:
        raise InputError("its last line is not End, so it may have been cut short")
    unread = _UNREAD.search(text)
    if unread is not None:
        raise unread_section(unread[1])
    rest = _SPACED_SQUARE.sub("^2", text[sense.end() :])
    rest = _SUBSCRIPT.sub(lambda subscript: subscript[0].translate(_DISGUISE), rest)
    rest = _SUBTRACTED_PRODUCTS.sub(_added_products, rest)
    with_comma = _DECIMAL_COMMA.search(rest)
    if with_comma is not None:  # the parser would take `,5` for a variable
        raise InputError(f"its number {with_comma[1]} has a comma; write a decimal point, and no mark for thousands")
    if rest.lstrip(" \t").lower().startswith("multi-objective"):
        raise UnsupportedError(SEVERAL_OBJECTIVES)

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


def _added_products(subtracted: re.Match[str]) -> str:
    """`- [ x^2 - y^2 ]` as `+ [ - x^2 + y^2 ]`."""
    products = subtracted["products"]
    if not products.lstrip().startswith(("+", "-")):
        products = f"+{products}"
    flipped = _SIGN_OF_TERM.sub(lambda sign: "-" if sign[0] == "+" else "+", products)
    return f"+{subtracted['space']}[{flipped}]"


def _two_rows(ranged: re.Match[str]) -> str:
    """`r: 1 <= x <= 2` as the two rows that our own files have for a range."""
    lower = ranged["left"] if ranged["sign"] == "<" else ranged["right"]
    upper = ranged["right"] if ranged["sign"] == "<" else ranged["left"]
    on_one_line = ranged["body"].replace("\n", " ")
    return f"{ranged['name']}.lo: {ranged['body']} >= {lower} {ranged['name']}.hi: {on_one_line} <= {upper} "
