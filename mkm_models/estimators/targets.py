"""From a target as scikit-learn's users write it to classes. Which rows have none is decided as it is for files."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ..data.formats.frames import label_cells
from ..data.unlabelled import Custom, could_mark, is_blank, markers_among
from ..errors import InputError

UNLABELLED = -1


class Target(NamedTuple):
    classes: np.ndarray
    places: np.ndarray  # of each row's class, or UNLABELLED


def gaps_marked(y: ArrayLike | None) -> ArrayLike | None:
    """With "" for None and NaN, which scikit-learn's validation refuses."""
    import pandas as pd

    if y is None or sparse.issparse(y):
        return y
    labels = np.array(np.asarray(y) if hasattr(y, "__array__") else y, dtype=object)
    gaps = pd.isna(labels)
    if not np.any(gaps) or np.all(gaps):
        return y
    labels[gaps] = ""
    return labels


def _markers(cells: list[str], unlabelled_as: object) -> set[str]:
    named = None if unlabelled_as is None else label_cells([unlabelled_as])[0]
    markers = markers_among(cells, "y", Custom.SCIKIT_LEARN, named)
    if named is None and not markers.values and len(cells) == 2 and "-1" in cells:
        markers.warnings.append(
            "y holds -1 and one other value, so -1 is taken as a class and no row as unlabelled. To mark unlabelled "
            "rows with -1, call the classes 0 and 1."
        )
    for message in markers.warnings:
        warnings.warn(message, UserWarning, stacklevel=5)
    return markers.values


def target_of(y: np.ndarray, semi_supervised: bool, unlabelled_as: object = None) -> Target:
    """For a supervised classifier only a blank means no label, since -1 and NA are ordinary classes there."""
    import pandas as pd

    codes, values = pd.factorize(y)
    cells = label_cells(values)
    markers = _markers(cells, unlabelled_as) if semi_supervised else set(filter(is_blank, cells))
    is_marked = np.array([cell in markers for cell in cells])[codes]
    known = np.array(y[~is_marked].tolist()) if is_marked.any() else y
    check_classification_targets(known)
    classes, known_places = np.unique(known, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"two classes are needed, but the labelled rows have {len(classes)} class")
    places = np.full(len(y), UNLABELLED)
    places[~is_marked] = known_places
    return Target(classes, places)


def labelled_accuracy(
    predicted: np.ndarray, y: ArrayLike, classes: np.ndarray, sample_weight: ArrayLike | None, unlabelled_as: object
) -> float:
    """The accuracy on the labelled rows, so that cross-validation can be given unlabelled ones too."""
    cells = label_cells(column_or_1d(np.array(y, dtype=object)))
    named = label_cells([UNLABELLED if unlabelled_as is None else unlabelled_as])[0]
    markers = {cell for cell in set(cells) - set(label_cells(classes)) if could_mark(cell, named)}
    known = np.array([cell not in markers for cell in cells])
    if not known.any():
        return float("nan")
    is_right = predicted[known] == np.array(y, dtype=object).ravel()[known]
    return float(np.average(is_right, weights=None if sample_weight is None else np.asarray(sample_weight)[known]))
