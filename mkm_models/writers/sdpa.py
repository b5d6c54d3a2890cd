"""The sparse SDPA format: minimise cᵀx subject to Σ F_i x_i - F_0 ⪰ 0, with linear rows as one diagonal block."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..errors import InputError
from ..standard import Form
from .names import names

ROUNDING = 1e-9  # by which fixed variables may miss a row


class _Block(NamedTuple):
    """`matrix @ x + constant` are the entries at (i, j). A negative size stands for a diagonal block."""

    size: int
    matrix: sparse.csr_matrix
    constant: np.ndarray
    i: np.ndarray
    j: np.ndarray


def _fixed(form: Form) -> np.ndarray:
    """The value of each variable that a bound or a one-term equation fixes, else NaN.

    The format has no equations, and a pair of inequalities leaves an interior-point solver no interior.
    """
    values = np.where(form.lower == form.upper, form.lower, np.nan)
    rows = np.flatnonzero((form.row_lower == form.row_upper) & (np.diff(form.matrix.indptr) == 1))
    at = form.matrix.indptr[rows]
    values[form.matrix.indices[at]] = form.row_lower[rows] / form.matrix.data[at]
    return values


def lines(form: Form) -> Iterator[str]:
    fixed = _fixed(form)
    free = np.isnan(fixed)
    known = np.nan_to_num(fixed)
    both = sparse.vstack([form.matrix, sparse.identity(form.size)], format="csr")
    sides = -np.concatenate([form.row_lower, form.lower, -form.row_upper, -form.upper])
    linear = sparse.vstack([both, -both], format="csr")[np.isfinite(sides)]
    slack = sides[np.isfinite(sides)] + linear @ known
    linear = linear[:, free]
    live = np.diff(linear.indptr) > 0
    if (slack[~live] < -ROUNDING).any():
        raise InputError("the model is infeasible: its fixed variables break a constraint")
    blocks = [
        _Block(cone.size, cone.matrix[:, free], cone.constant + cone.matrix @ known, *np.triu_indices(cone.size))
        for cone in form.cones
    ]
    count = int(live.sum())
    if count:
        blocks.append(_Block(-count, linear[live], slack[live], np.arange(count), np.arange(count)))
    cost = (form.sense * form.cost[free]).tolist()
    constant = form.sense * (form.constant + float(form.cost @ known))
    sizes = [block.size for block in blocks]
    if constant:  # one more variable, held at or above the constant
        cost.append(1.0)
        sizes.append(-1)
    note = ": the objective is negated" if form.sense == -1 else ""
    yield f'"{names(form).title}{note}\n{len(cost)}\n{len(sizes)}\n'
    yield " ".join(map(str, sizes)) + "\n" + " ".join(map(repr, cost)) + "\n"
    for number, (_, matrix, offset, i, j) in enumerate(blocks, 1):
        entries = sparse.hstack([sparse.csr_matrix(-offset[:, None]), matrix], format="csc").tocoo()
        places = zip(entries.col.tolist(), (i[entries.row] + 1).tolist(), (j[entries.row] + 1).tolist())
        yield "".join(f"{k} {number} {p} {q} {v!r}\n" for (k, p, q), v in zip(places, entries.data.tolist()))
    if constant:
        yield f"0 {len(sizes)} 1 1 {constant!r}\n{len(cost)} {len(sizes)} 1 1 1.0\n"
