"""Numbers and classifiers from a stored record, with damage raised as ValueError."""

import numpy as np

from ...data import Similarity
from ...data.similarity import Kernel
from ...errors import InputError
from ...files import Record
from ..problem import Classifier, Point


def finite_numbers(values: object, dimensions: int) -> np.ndarray:
    array = np.array(values, dtype=float)
    if array.ndim != dimensions or not np.isfinite(array).all() or (not dimensions and isinstance(values, str)):
        raise ValueError("a number is missing or not finite")
    return array


def stored_point(record: Record) -> Point:
    labels = None if record["labels"] is None else finite_numbers(record["labels"], 1)
    return Point(finite_numbers(record["weights"], 1), float(finite_numbers(record["bias"], 0)), labels)


def _forgotten(x: np.ndarray, points: np.ndarray) -> np.ndarray:
    raise InputError("this solution's similarity was a Python function; give it again with Solution.load(path, kernel)")


def stored_classifier(record: Record, kernel: Kernel | None) -> Classifier:
    similarity = None
    saved = record["similarity"]
    if saved:
        arrays = {
            "points": finite_numbers(saved["points"], 2),
            "columns": saved["columns"] and np.array(saved["columns"]),
        }
        name = (kernel or _forgotten) if saved["kernel"] == "callable" else saved["kernel"]
        similarity = Similarity(**{**saved, **arrays, "kernel": name})
    return Classifier(finite_numbers(record["weights"], 1), float(finite_numbers(record["bias"], 0)), similarity)
