"""The state of an SVM's dual while the active-set method works on it. `active_set.py` states the program."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..compiling import as_record, inner


@dataclass
class SvmScalars:
    bias: float = 0.0
    value: float = 0.0  # of the dual, as a running sum; `safe_value` gives the one that a proof may use
    free_count: int = 0
    labelled_count: int = 0
    removals: int = 0  # from the factor, each of which adds a little rounding error to it
    work: int = 0  # about the number of multiplications so far


class Svm(NamedTuple):
    """An SVM on the points that have a label so far, and a feasible point of its dual."""

    gram: np.ndarray
    diagonal: np.ndarray
    caps: np.ndarray  # the upper bounds of the multipliers
    offset: np.ndarray  # a fixed part of f
    shift: float  # added to every entry of the kernel in the factor; 0 exactly if there is no bias
    y: np.ndarray  # 0 for a point without a label
    labelled: np.ndarray  # the points with one, in the first `labelled_count` entries
    a: np.ndarray  # the signed multipliers λ ∘ y
    f: np.ndarray  # offset + Ka + bias, at every point
    free: np.ndarray  # the free points, in the first `free_count` entries: the pivots of the factor
    is_free: np.ndarray
    factor: np.ndarray  # of the shifted kernel, as in `cholesky.py`; its last column is L⁻¹ times a vector of ones
    scalars: SvmScalars
    per_free: np.ndarray  # scratch space, with an entry for each free point
    per_column: np.ndarray  # and with one for each column of the factor


def new_svm(gram: np.ndarray, caps: np.ndarray, offset: np.ndarray, bias: bool) -> Svm:
    """One in which no point has a label."""
    size = len(caps)
    diagonal = gram.diagonal().copy()
    return Svm(
        gram=np.ascontiguousarray(gram, dtype=float),
        diagonal=diagonal,
        caps=np.array(caps, dtype=float),
        offset=np.array(offset, dtype=float),
        shift=(float(diagonal.mean()) or 1.0) if bias else 0.0,
        y=np.zeros(size, np.int64),
        labelled=np.zeros(size, np.int64),
        a=np.zeros(size),
        f=np.zeros(size),
        free=np.zeros(size, np.int64),
        is_free=np.zeros(size, bool),
        factor=np.empty((size, size + 1)),  # it takes memory only for the rows that are used
        scalars=as_record(SvmScalars()),
        per_free=np.zeros(size),
        per_column=np.zeros(size + 1),
    )


@inner
def add_label(svm: Svm, j: int, label: int) -> None:
    """Point j joins the SVM. Its multiplier is 0, so the dual stays feasible and keeps its value."""
    svm.y[j] = label
    svm.labelled[svm.scalars.labelled_count] = j
    svm.scalars.labelled_count += 1


@inner
def clear_multipliers(svm: Svm) -> None:
    """Go back to a = 0. The labels stay."""
    for j in range(len(svm.y)):
        svm.a[j] = 0.0
        svm.f[j] = svm.offset[j]
        svm.is_free[j] = False
    svm.scalars.free_count = 0
    svm.scalars.bias = 0.0
    svm.scalars.value = 0.0


def start_from(svm: Svm, labels: np.ndarray) -> None:
    """Take these labels, with 0 for none, and go back to a = 0."""
    points = np.flatnonzero(labels)
    svm.y[:] = labels
    svm.labelled[: len(points)] = points
    svm.a[:] = 0.0
    svm.f[:] = svm.offset
    svm.is_free[:] = False
    svm.scalars.labelled_count = len(points)
    svm.scalars.free_count = 0
    svm.scalars.bias = 0.0
    svm.scalars.value = 0.0
