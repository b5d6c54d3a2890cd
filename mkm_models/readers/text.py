"""What `lp_text` and `mps_text` hand to the parser."""

from typing import NamedTuple

from ..errors import UnsupportedError

SEVERAL_OBJECTIVES = "it has several objectives, and a model here has one"


class Prepared(NamedTuple):
    """The text for the parser, and what the parser would not tell."""

    text: str
    format: str
    objective_name: str
    is_negated: bool = False


def unread_section(name: str) -> UnsupportedError:
    return UnsupportedError(
        f"its section `{name}` is not read. A model may hold linear and quadratic rows, indicators and SOS constraints."
    )
