"""The rows of a relaxation in some of its variables, with the others eliminated."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..exact import cancelling_multipliers, fraction, whole
from ..inequality import Inequality
from ..snapshot import names_of, sum_of
from ..work import UndecidedError, Work
from .region import Region

CANCELLED = 1e-12  # a coefficient this small, beside the terms that were added up to make it, is 0
MOST_ROWS = 2_000  # of one block, whose multipliers are a dense square at first


class System(NamedTuple):
    """`matrix @ x ≤ sides`: every side of a region's polyhedron, bounds included."""

    matrix: sparse.csr_matrix
    sides: np.ndarray
    names: list[str]

    @classmethod
    def of(cls, region: Region) -> "System":
        form = region.polyhedron
        rows = names_of(form.rows)
        variables = names_of(form.variables)
        identity = sparse.identity(form.size, format="csr")
        own_lower = np.where(np.arange(form.size) < region.form.size, form.lower, -np.inf)  # a square needs no bound
        matrix = sparse.vstack([form.matrix, -form.matrix, -identity, identity], format="csr")
        sides = np.concatenate([form.row_upper, -form.row_lower, -own_lower, form.upper])
        names = [*rows, *rows, *(f"{side} bound of {name}" for side in ("lower", "upper") for name in variables)]
        finite = np.flatnonzero(np.isfinite(sides))
        return cls(matrix[finite], sides[finite], [names[at] for at in finite])


def own_columns(region: Region, shared: Collection[str]) -> np.ndarray:
    """For each column of the region's polyhedron, whether it is, or is a product with, a variable outside `shared`."""
    factors = [*([name] for name in region.names), *region.product_column]
    return np.array([any(name not in shared for name in names) for names in factors], bool)


def blocks_of(matrix: sparse.csr_matrix) -> list[np.ndarray]:
    """The columns in sets that have no row in common, from the smallest."""
    pattern = abs(matrix).sign()
    count, block_of = connected_components(pattern.T @ pattern, directed=False)
    return sorted((np.flatnonzero(block_of == block) for block in range(count)), key=len)


def eliminating(system: System, is_own: np.ndarray, work: Work) -> Iterator[tuple[np.ndarray, float, list[str]]]:
    """The coefficients, side and sources of each row of the system's projection, without the columns that `is_own`.

    By Farkas's lemma, x extends to a solution of Gx + Hy ≤ h if and only if λᵀGx ≤ λᵀh for each extreme ray λ of
    {λ ≥ 0: λᵀH = 0}. Rows that have no variable y in common are taken apart, in blocks.
    """

    def added_up(rows: np.ndarray, multipliers: np.ndarray) -> tuple[np.ndarray, float, list[str]]:
        part = system.matrix[rows]
        total = multipliers @ part
        total[is_own | (np.abs(total) <= CANCELLED * (multipliers @ abs(part)))] = 0
        return total, float(multipliers @ system.sides[rows]), [system.names[row] for row in rows]

    own = system.matrix[:, is_own]
    for row in np.flatnonzero(own.getnnz(axis=1) == 0).tolist():
        yield added_up(np.array([row]), np.ones(1))
    for columns in blocks_of(own):
        rows = np.flatnonzero(own[:, columns].getnnz(axis=1))
        if len(rows) > MOST_ROWS:
            raise UndecidedError(f"{len(rows):,} rows are too many to project")
        entries = own[rows][:, columns].toarray()
        exact = np.array([whole(map(fraction, column)) for column in entries.T.tolist()], dtype=object)
        for multipliers in cancelling_multipliers(exact.T.reshape(entries.shape), work):
            used = np.flatnonzero(multipliers)
            yield added_up(rows[used], (multipliers[used] / max(multipliers)).astype(float))


def projected_rows(region: Region, shared: Collection[str], work: Work) -> Iterator[Inequality]:
    """Rows in the `shared` variables that describe the projection of the region's polyhedron."""
    for total, side, sources in eliminating(System.of(region), own_columns(region, shared), work):
        used = np.flatnonzero(total[: region.form.size]).tolist()
        coefficients = {region.names[column]: float(total[column]) for column in used}
        products = {pair: float(total[column]) for pair, column in region.product_column.items() if total[column]}
        yield Inequality(coefficients, side, products, row=sum_of(sources))
