"""A relaxation seen on some of its variables: its rows there, and a map that shows another set to lie inside it."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.sparse.csgraph import connected_components

from ...limits import require
from ..exact import cancelling_multipliers, fraction, whole
from ..inequality import Inequality
from ..snapshot import names_of, sum_of
from ..work import Work
from .region import Region

CANCELLED = 1e-12  # a coefficient this small, beside the terms that were added up to make it, is 0
MOST_ROWS_SQUARED = 4_000_000  # of one block of a projection, whose multipliers are a dense square at first
MOST_MULTIPLIERS = 400_000  # in the linear program for a map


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


def projected_rows(region: Region, shared: Collection[str], work: Work) -> Iterator[Inequality]:
    """Rows in the `shared` variables that describe the projection of the region's polyhedron.

    By Farkas's lemma, x extends to a solution of Gx + Hy ≤ h if and only if λᵀGx ≤ λᵀh for each extreme ray λ of
    {λ ≥ 0: λᵀH = 0}. Rows that have no variable y in common are taken apart, in blocks.
    """
    system = System.of(region)
    is_own = own_columns(region, shared)
    own = system.matrix[:, is_own]
    pattern = abs(own).sign()
    for row in np.flatnonzero(pattern.getnnz(axis=1) == 0).tolist():
        yield _sum_of_rows(region, system, is_own, np.array([row]), np.ones(1))
    count, block_of = connected_components(pattern.T @ pattern, directed=False)
    blocks = [np.flatnonzero(block_of == block) for block in range(count)]
    for columns in sorted(blocks, key=len):
        rows = np.flatnonzero(pattern[:, columns].getnnz(axis=1))
        if len(rows) ** 2 > MOST_ROWS_SQUARED:
            require("MKM_MAX_FACETS", len(rows) ** 2, "a projection would begin with {} multipliers")
        entries = own[rows][:, columns].toarray()
        exact = np.array([whole(map(fraction, column)) for column in entries.T.tolist()], dtype=object)
        for multipliers in cancelling_multipliers(exact.T.reshape(entries.shape), work):
            used = np.flatnonzero(multipliers)
            yield _sum_of_rows(region, system, is_own, rows[used], (multipliers[used] / max(multipliers)).astype(float))


def _sum_of_rows(
    region: Region, system: System, is_own: np.ndarray, rows: np.ndarray, multipliers: np.ndarray
) -> Inequality:
    part = system.matrix[rows]
    total = multipliers @ part
    total[is_own | (np.abs(total) <= CANCELLED * (multipliers @ abs(part)))] = 0
    used = np.flatnonzero(total[: region.form.size]).tolist()
    coefficients = {region.names[column]: float(total[column]) for column in used}
    products = {pair: float(total[column]) for pair, column in region.product_column.items() if total[column]}
    source = sum_of([system.names[row] for row in rows])
    return Inequality(coefficients, float(multipliers @ system.sides[rows]), products, row=source)


def has_affine_map(inner: Region, outer: Region, shared: Collection[str], work: Work) -> bool:
    """Whether some y = Tx + t takes each point x of `inner` to values of the variables that only `outer` has.

    With inner = {x: Cx ≤ c} and outer = {(x, y): Gx + Hy ≤ h}, that is so if some Λ ≥ 0 has ΛC = G + HT and
    Λc + Ht ≤ h: each row of `outer` is then a sum of rows of `inner`. This is one linear program (Sadraddini and
    Tedrake). It can fail although `inner` lies inside, since the map that is needed may be only piecewise affine.
    """
    source = System.of(inner)
    target = System.of(outer)
    is_own = own_columns(outer, shared)
    place = [*map(inner.column.get, outer.names), *map(inner.product_column.get, outer.product_column)]
    kept = np.flatnonzero(~is_own)
    rows, multipliers = len(target.sides), len(target.sides) * len(source.sides)
    if any(place[column] is None for column in kept) or not 0 < multipliers <= MOST_MULTIPLIERS:
        return False
    work.say("looking for an affine map from one model's variables to the other's")
    size = inner.polyhedron.size
    direct = np.zeros((rows, size))
    direct[:, [place[column] for column in kept]] = target.matrix[:, kept].toarray()
    own = target.matrix[:, is_own]
    each_row = sparse.identity(rows)
    for_map = sparse.kron(own, sparse.identity(size))
    equations = [sparse.kron(each_row, source.matrix.T), -for_map, sparse.csr_matrix((rows * size, own.shape[1]))]
    sides = [sparse.kron(each_row, source.sides[None, :]), sparse.csr_matrix((rows, for_map.shape[1])), own]
    lower = np.concatenate([np.zeros(multipliers), np.full(for_map.shape[1] + own.shape[1], -np.inf)])
    found = optimize.linprog(
        np.zeros(len(lower)),
        A_ub=sparse.hstack(sides),
        b_ub=target.sides,
        A_eq=sparse.hstack(equations),
        b_eq=direct.ravel(),
        bounds=np.column_stack([lower, np.full(len(lower), np.inf)]),
        options={"time_limit": work.clock.remaining, "primal_feasibility_tolerance": 1e-9},
    )
    return bool(found.success)
