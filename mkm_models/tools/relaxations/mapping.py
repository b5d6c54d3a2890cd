"""A map from one model's variables to another's, which shows that the first relaxation lies inside the second."""

import contextlib
from collections.abc import Collection

import numpy as np
from scipy import optimize, sparse

from ...errors import LimitError
from ..support import LP_TOLERANCE, Simplex
from ..work import UndecidedError, Work
from .projection import System, blocks_of, eliminating, own_columns
from .region import ABSOLUTE, OBJECTIVE_ROW, RELATIVE, Region

MOST_MULTIPLIERS = 400_000  # in the linear program for a map
MOST_JOINED = 2  # blocks that one variable may join


def has_map(inner: Region, outer: Region, shared: Collection[str], work: Work) -> bool:
    """Whether a map that is affine, or affine in the cost of each block, takes all of `inner` into `outer`."""
    places = [*map(inner.column.get, outer.names), *map(inner.product_column.get, outer.product_column)]
    is_own = own_columns(outer, shared)
    kept = [place for place, own in zip(places, is_own) if not own]
    target = System.of(outer)
    if None in kept or len(target.sides) * inner.polyhedron.size > MOST_MULTIPLIERS:
        return False
    work.say("looking for a map from one model's variables to the other's")
    if outer.epigraph is not None:
        with contextlib.suppress(LimitError, UndecidedError):
            target, is_own = _in_costs_of_blocks(target, is_own, work.share(0.5))
    has_own = target.matrix[:, is_own].getnnz(axis=1) > 0
    program = Simplex(inner.polyhedron, work.clock)
    for row in np.flatnonzero(~has_own):  # these need no map
        direction = np.zeros(inner.polyhedron.size)
        direction[np.array(kept, int)] = target.matrix[row].toarray().ravel()[~is_own]
        scale = min(1.0, np.abs(direction).max(initial=0)) or 1.0
        side = target.sides[row] / scale
        if program.maximise(direction / scale).bound > side + ABSOLUTE + RELATIVE * abs(side):
            return False
    rest = np.column_stack([target.matrix[has_own].toarray(), target.sides[has_own]])
    rest = np.unique(rest / np.abs(rest[:, :-1][:, is_own]).max(axis=1, initial=0)[:, None], axis=0)
    target = System(sparse.csr_matrix(rest[:, :-1]), rest[:, -1], [])
    return _has_affine_map(System.of(inner), target, is_own, np.array(kept, int), work)


def _has_affine_map(source: System, target: System, is_own: np.ndarray, places: np.ndarray, work: Work) -> bool:
    """`places` has the source's column for each of the target's that is not its own.

    With source = {x: Cx ≤ c} and target = {(x, y): Gx + Hy ≤ h}, the map y = Tx + t will do if some Λ ≥ 0 has
    ΛC = G + HT and Λc + Ht ≤ h: each row of the target is then a sum of rows of the source. That is one linear program
    (Sadraddini and Tedrake). It fails where the map that is needed is only piecewise affine.
    """
    rows = len(target.sides)
    multipliers = rows * len(source.sides)
    if not 0 < multipliers <= MOST_MULTIPLIERS:
        return False
    size = source.matrix.shape[1]
    direct = np.zeros((rows, size))
    direct[:, places] = target.matrix[:, ~is_own].toarray()
    own = target.matrix[:, is_own]
    each_row = sparse.identity(rows)
    for_map = sparse.kron(own, sparse.identity(size))
    equations = [sparse.kron(each_row, source.matrix.T), -for_map, sparse.csr_matrix((rows * size, own.shape[1]))]
    sides = [sparse.kron(each_row, source.sides[None, :]), sparse.csr_matrix((rows, for_map.shape[1])), own]
    lower = np.concatenate([np.zeros(multipliers), np.full(for_map.shape[1] + own.shape[1], -np.inf)])
    found = optimize.linprog(
        (lower == 0).astype(float),  # the least multipliers, which keeps the program bounded
        A_ub=sparse.hstack(sides),
        b_ub=target.sides + LP_TOLERANCE * (1 + np.abs(target.sides)),
        A_eq=sparse.hstack(equations),
        b_eq=direct.ravel(),
        bounds=np.column_stack([lower, np.full(len(lower), np.inf)]),
        options={"time_limit": work.clock.remaining, "primal_feasibility_tolerance": LP_TOLERANCE},
    )
    return bool(found.success)


def _joined(blocks: list[np.ndarray], matrix: sparse.csr_matrix) -> list[np.ndarray]:
    """Blocks that meet in a variable of their own corner of the model, as the two sides of a binary do, are one."""
    if not blocks:
        return []
    pattern = abs(matrix).sign()
    meets = np.array([pattern[pattern[:, block].getnnz(axis=1) > 0].getnnz(axis=0) > 0 for block in blocks])
    through_few = sparse.csr_matrix(meets[:, meets.sum(axis=0) <= MOST_JOINED].T.astype(float))
    return [np.concatenate([blocks[at] for at in members]) for members in blocks_of(through_few)]


def _in_costs_of_blocks(system: System, is_own: np.ndarray, work: Work) -> tuple[System, np.ndarray]:
    """The same projection, with one own variable for each block: a bound on that block's part of the objective.

    Only the objective and a few linking variables join the blocks, so each is eliminated alone, which is cheap. Their
    sum would have a row for each way to choose one from every block.
    """
    objective = system.names.index(OBJECTIVE_ROW)
    others = np.delete(np.arange(len(system.sides)), objective)
    rest = system.matrix[others]
    own = np.flatnonzero(is_own)
    count = len(blocks_of(rest[:, own]))
    is_link = np.array([len(blocks_of(rest[:, np.delete(own, at)])) > count + 1 for at in range(len(own))], bool)
    local = own[~is_link]
    blocks = _joined([local[block] for block in blocks_of(rest[:, local])], rest)
    cost = system.matrix[objective].toarray().ravel()
    parts = np.zeros((len(blocks), len(cost)))
    for part, block in zip(parts, blocks):
        part[block] = cost[block]
    total = np.concatenate([cost - parts.sum(axis=0), np.ones(len(blocks))])
    matrix = sparse.vstack(
        [
            sparse.hstack([rest, sparse.csr_matrix((len(others), len(blocks)))]),
            sparse.hstack([sparse.csr_matrix(parts), -sparse.identity(len(blocks))]),
            sparse.csr_matrix(total),
        ],
        format="csr",
    )
    sides = np.concatenate([system.sides[others], np.zeros(len(blocks)), system.sides[[objective]]])
    is_local = np.isin(np.arange(len(total)), local)
    coefficients, new_sides, _ = zip(*eliminating(System(matrix, sides, [""] * len(sides)), is_local, work))
    reduced = System(sparse.csr_matrix(np.array(coefficients)), np.array(new_sides), [""] * len(new_sides))
    return reduced, np.concatenate([is_own, np.ones(len(blocks), bool)])
