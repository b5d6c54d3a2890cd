"""From a target as scikit-learn's users write it, with -1, None or NaN for an unlabelled row, to classes."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ..errors import InputError

UNLABELLED = -1


class _Gap:
    """Stands for None or NaN among the labels, which scikit-learn's validation refuses."""


def gaps_marked(y: Any) -> Any:
    import pandas as pd

    if y is None or sparse.issparse(y):
        return y
    labels = np.array(np.asarray(y) if hasattr(y, "__array__") else y, dtype=object)
    gaps = pd.isna(labels)
    if not np.any(gaps) or np.all(gaps):
        return y
    labels[gaps] = _Gap
    return labels


def places_of(y: np.ndarray, semi_supervised: bool) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and each row's place among them, or UNLABELLED. In a -1/+1 target, -1 is a class."""
    marked = np.array([value in (-1, "-1") for value in y.tolist()]) & semi_supervised
    gaps = np.array([value is _Gap for value in y.tolist()])
    if marked.any() and len(set(y[~marked & ~gaps].tolist())) == 1 and gaps.any():
        marked[:] = False
    if marked.any() and len(set(y[~marked].tolist())) == 1:
        warnings.warn(
            "y holds -1 and one other value, so -1 is taken as a class and no row as unlabelled. To mark unlabelled "
            "rows with -1, call the classes 0 and 1.",
            UserWarning,
            stacklevel=4,
        )
        marked[:] = False
    marked |= gaps
    known = np.array(y[~marked].tolist()) if marked.any() else y
    check_classification_targets(known)
    classes, known_places = np.unique(known, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"two classes are needed, but the labelled rows have {len(classes)} class")
    places = np.full(len(y), UNLABELLED)
    places[~marked] = known_places
    return classes, places


def labelled_accuracy(predicted: np.ndarray, y: Any, classes: np.ndarray, sample_weight: Any) -> float:
    """The accuracy on the labelled rows, so that cross-validation can be given unlabelled ones too."""
    import pandas as pd

    y = column_or_1d(np.array(y, dtype=object))
    known = ~pd.isna(y)
    known[known] = [value not in (-1, "-1") or value in classes.tolist() for value in y[known].tolist()]
    weights = None if sample_weight is None else np.asarray(sample_weight)[known]
    return float(np.average(predicted[known] == y[known], weights=weights)) if known.any() else float("nan")
