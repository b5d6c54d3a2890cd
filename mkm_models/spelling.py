"""How a message names an option: as a flag on the command line, and as a keyword or a call in Python."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

COMMAND_LINE: ContextVar[bool] = ContextVar("command_line", default=False)

# Flags whose Python spelling is not the keyword of the same name.
_IN_PYTHON = {
    "scale": "Dataset.scale",
    "no_header": "header=False",
    "no_balance": "no_balance=True",
    "heuristic": "heuristic=True",
    "nonnegative": "nonnegative=True",
    "one_hot": "one_hot=True",
    "relax": "relax=True",
    "option": "options",
    "labelled": "Dataset.hide_labels",
}


def option(name: str, value: object = None) -> str:
    """`option("big_m", "per-row")` is `--big-m per-row` on the command line, and `big_m='per-row'` in Python."""
    if COMMAND_LINE.get():
        flag = "--" + name.replace("_", "-")
        return flag if value is None else f"{flag} {value}"
    keyword = _IN_PYTHON.get(name, name)
    if value is None:
        return f"`{keyword}`"
    return f"`{keyword}({value!r})`" if keyword.startswith("Dataset.") else f"`{keyword}={value!r}`"


@contextlib.contextmanager
def on_command_line(active: bool = True) -> Iterator[None]:
    token = COMMAND_LINE.set(active)
    try:
        yield
    finally:
        COMMAND_LINE.reset(token)
