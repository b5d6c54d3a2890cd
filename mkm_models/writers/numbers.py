"""Many numbers as text."""

import numpy as np
import orjson
from numpy.typing import ArrayLike


def digits(values: ArrayLike) -> list[str]:
    """The shortest text that reads back as each finite double. `repr` would take most of an export's time."""
    array = np.ascontiguousarray(values, dtype=float)
    return orjson.dumps(array, option=orjson.OPT_SERIALIZE_NUMPY).decode()[1:-1].split(",") if len(array) else []
