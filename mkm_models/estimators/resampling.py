"""What changes when scikit-learn hands an estimator some of the rows, as in cross-validation.

It cuts an argument with an entry for each row along with the rows, and passes any other on whole. It does not tell the
estimator which rows it has, or even that it has a part of them. Only the chain of callers shows that.
"""

import inspect
import numbers
from collections.abc import Iterator
from types import FrameType

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.multiclass import type_of_target

from ..data.links import Link
from ..errors import InputError

_RESAMPLERS = ("sklearn.model_selection", "sklearn.ensemble", "sklearn.calibration", "sklearn.feature_selection")


def _resampling_callers() -> Iterator[FrameType]:
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals.get("__name__", "").startswith(_RESAMPLERS):
            yield frame
        frame = frame.f_back


def _links_of_groups(groups: np.ndarray, count: int) -> list[Link] | None:
    """Each row of a group is linked to the group's first."""
    if len(groups) != count or (groups % 1 != 0).any():
        raise InputError(f"`links` as groups needs a whole number for each of the {count} rows, with 0 for no group")
    firsts: dict[float, int] = {}
    links = []
    for row in np.flatnonzero(groups).tolist():
        first = firsts.setdefault(abs(groups[row]), row)
        if first != row:
            links.append(Link(first, row, "same" if groups[row] == groups[first] else "different"))
    return links or None


def links_among(links: object, count: int) -> object:
    """The links between these `count` rows, as a problem takes them."""
    if links is None:
        return None
    entries = np.asarray(links, dtype=object)
    if entries.ndim == 1 and len(entries) and all(isinstance(entry, numbers.Real) for entry in entries):
        return _links_of_groups(entries.astype(float), count)
    if entries.size and any(_resampling_callers()):
        raise InputError(
            "`links` names rows by their numbers, and scikit-learn is fitting on a part of the rows, where those "
            "numbers mean other samples. Give `links` as a group for each row, which is cut along with the rows: 0 "
            "for no group, one number for rows of the same class, and its negative for rows of the other class."
        )
    return links


def require_stratifiable_target() -> None:
    """Before any fit, cross-validation sorts y to stratify it, and fails on None or NaN without saying what to do.

    All that it asks of an estimator until then is its tags, so that is when this is called.
    """
    caller = next(_resampling_callers(), None)
    if caller is None or not {"y", "X"} <= caller.f_locals.keys():
        return
    given = caller.f_locals
    folds = given.get("cv", getattr(given.get("self"), "cv", "none"))
    if given["y"] is None or not (folds is None or isinstance(folds, numbers.Integral | StratifiedKFold)):
        return
    import pandas as pd

    if not np.any(pd.isna(np.asarray(given["y"], dtype=object))):
        return
    try:
        type_of_target(given["y"])
    except (TypeError, ValueError):
        raise InputError(
            "scikit-learn cannot stratify its folds by a y that holds None or NaN. Mark the unlabelled rows with -1 "
            'among numbers or "" among words, or give `cv=KFold(shuffle=True)`.'
        ) from None
