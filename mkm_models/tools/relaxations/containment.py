"""Whether one relaxation lies inside another, in some of their variables."""

import contextlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...errors import LimitError
from ...standard import Cone, Form
from ..inequality import Inequality, inequalities_of
from ..snapshot import Named, sum_of, with_variables
from ..work import UndecidedError, Work
from .mapping import has_map
from .projection import projected_rows
from .region import ACCURATE, OBJECTIVE_ROW, Point, Region, scaled, tolerance

FIRST_DIRECTIONS = 4  # in which a witness is sought before the proofs
MORE_DIRECTIONS = 200  # and after them
SHARE_OF_TRIAL = 0.1  # of the time left, to try whether variables of the same name mean the same
SHARE_OF_PROOF = 0.4  # of the time left, for each way to a proof
NEGLIGIBLE = 1e-7  # a multiplier
MARGIN = 10  # times the tolerance: how far outside a point must be, where its row comes from a solver's multipliers


class Witness(dict[str, float]):
    """A point of one relaxation, by variable name, that violates an `inequality` which holds on the other."""

    def __init__(self, point: Mapping[str, float], inequality: Inequality) -> None:
        super().__init__(point)
        self.inequality = inequality
        self.row = inequality.row  # of the other model, or the rows that the inequality follows from
        self.violation = inequality.violation(point)
        self.inside = ""  # the model whose relaxation has the point
        self.outside = ""


class Containment(NamedTuple):
    inside: bool | None
    reason: str
    witness: Witness | None = None


def containment(inner: Region, outer: Region, shared: Sequence[str], work: Work) -> Containment:
    """Each way either decides, or gives up with its reason. They are tried from the cheapest."""
    random = np.random.default_rng(0)
    has_own = len(outer.names) > len(shared)
    common = {name for name in outer.names if name in inner.column}
    wider = [names for names in (common, {*shared, *_written_alike(inner, outer)}) if len(names) > len(shared)]
    ways: list[tuple[Callable[[Work], Containment], float]] = []  # each with its share of the time left
    if has_own:
        ways.append((partial(_by_directions, inner, outer, shared, FIRST_DIRECTIONS, random), 1.0))
        ways += [(partial(_by_rows_in_more, inner, outer, names), SHARE_OF_TRIAL) for names in wider[:1]]
        ways.append((partial(_by_map, inner, outer, shared), SHARE_OF_PROOF))
        ways += [
            (partial(_by_rows_in_more, inner, outer, names), SHARE_OF_PROOF) for names in wider[1:] if names != common
        ]
    ways.append((partial(_by_rows, inner, outer, shared), 2 * SHARE_OF_PROOF if has_own else 1.0))
    ways.append((partial(_by_directions, inner, outer, shared, MORE_DIRECTIONS, random), 1.0))
    reasons = []
    try:
        if inner.inner_point(work) is None:
            return Containment(True, "its relaxation is empty")
        for way, share in ways:
            work.keep_time()
            try:
                return way(work.share(share))
            except (UndecidedError, LimitError) as error:
                reasons.append(str(error).partition(";")[0])
    except UndecidedError as error:
        reasons.append(str(error))
    return Containment(None, "; ".join(dict.fromkeys(reason for reason in reasons if reason)))


def _written_alike(inner: Region, outer: Region) -> list[str]:
    """The variables that are in the same rows and bounds in both, apart from the objective."""

    def rows_by_variable(region: Region) -> dict[str, set[object]]:
        rows: dict[str, set[object]] = {name: set() for name in region.names}
        for side in inequalities_of(region.form):
            for name in side.coefficients if side.row != OBJECTIVE_ROW else ():
                rows[name].add((frozenset(side.coefficients.items()), side.rhs))
        return rows

    in_inner = rows_by_variable(inner)
    return [name for name, rows in rows_by_variable(outer).items() if in_inner.get(name) == rows]


def _outside(point: Point, inequality: Inequality) -> Containment:
    return Containment(False, f"a point violates {inequality.row}", Witness(point, inequality))


def _by_rows(inner: Region, outer: Region, shared: Collection[str], work: Work) -> Containment:
    """One solve for each row of the outer set's projection."""
    doubt = _unprojected(inner, outer, shared)
    count = 0
    for count, inequality in enumerate(projected_rows(outer, shared, work), 1):
        work.say(f"row {count:,} of the other relaxation")
        try:
            point = inner.violator(inequality, work)
        except UndecidedError as error:
            work.keep_time()
            doubt = str(error)
        else:
            if point is not None:
                return _outside(point, inequality)
    if doubt:
        raise UndecidedError(doubt)
    whose = "the other's projection" if len(outer.names) > len(shared) else "the other"
    return Containment(True, f"no point violates any of the {count:,} rows and bounds of {whose}")


def _by_rows_in_more(inner: Region, outer: Region, common: Collection[str], work: Work) -> Containment:
    """What lies inside in more variables does so in fewer. A witness there shows nothing."""
    with contextlib.suppress(UndecidedError, LimitError):
        found = _by_rows(inner, outer, common, work)
        if found.inside:
            return found._replace(reason=f"{found.reason}, even in further variables of the same name")
    raise UndecidedError("")


def _by_map(inner: Region, outer: Region, shared: Collection[str], work: Work) -> Containment:
    if _unprojected(inner, outer, shared) or not has_map(inner, outer, shared, work):
        raise UndecidedError("no affine map was found")
    return Containment(True, "an affine map takes each of its points to one of the other")


def _unprojected(inner: Region, outer: Region, shared: Collection[str]) -> str | None:
    """What the outer set has that the rows of its polyhedron do not say, and that the inner set may lack."""
    for pair in outer.product_column:
        if not set(pair) <= set(shared):
            return f"the product {'*'.join(pair)} is not in the compared variables, and cannot be projected away"
    for cone in outer.form.cones:
        entries = _entries(cone, outer)
        is_shared = all(name in shared for _, name in entries if name)
        if not (is_shared and any(entries == _entries(other, inner) for other in inner.form.cones)):
            return f"the semidefinite constraint {cone.name} is not the same in both"
    return None


def _entries(cone: Cone, region: Region) -> dict[tuple[int, str], float]:
    terms = sparse.coo_matrix(cone.matrix)
    entries = {(row, region.names[column]): value for row, column, value in zip(terms.row, terms.col, terms.data)}
    return entries | {(row, ""): value for row, value in enumerate(cone.constant)}


def _by_directions(
    inner: Region, outer: Region, shared: Sequence[str], count: int, random: np.random.Generator, work: Work
) -> Containment:
    """Go far in the inner set, in directions of every scale and sparsity, and ask whether the outer has that point."""
    columns = [inner.column[name] for name in shared]
    for trial in range(count):
        work.keep_time()
        work.say(f"looking for a witness: direction {trial + 1} of {count}")
        direction = np.zeros(inner.form.size)
        is_used = random.random(len(columns)) < random.choice([0.3, 1.0])
        direction[columns] = is_used * random.normal(size=len(columns)) * 10 ** random.uniform(-2, 1)
        if inner.epigraph is not None:
            direction *= trial > 0  # the first direction is the objective's own, and some others ignore it
            direction[inner.column[inner.epigraph]] = -inner.source.sense * (trial % 4 != 1)
        x = inner.extreme(direction, work)
        if x is not None and inner.contains(x):
            point = inner.named(x)
            inequality = _separating(outer, {name: point[name] for name in shared}, work)
            if inequality is not None:
                return _outside(point, inequality)
    raise UndecidedError(f"no witness in {count} directions" if count > FIRST_DIRECTIONS else "")


def _separating(outer: Region, point: Point, work: Work) -> Inequality | None:
    """An inequality that the point violates, and that a second solve confirms on the outer set.

    The distance d(p) = min {‖x - p‖₁: x in the set} is convex, and the multipliers g are its gradient at p. So each x
    of the set has 0 = d(x) ≥ d(p) + gᵀ(x - p). Where the point decides every product, the set is a polyhedron.
    """
    is_linear = not outer.form.cones and all(name in point for pair in outer.product_column for name in pair)
    pairs = list(outer.product_column) if is_linear else []
    columns = [*map(outer.column.__getitem__, point), *map(outer.product_column.__getitem__, pairs)]
    target = np.array([*point.values(), *(point[left] * point[right] for left, right in pairs)])
    result = work.solve(_distance(outer.polyhedron if is_linear else outer.form, columns, target), settings=ACCURATE)
    duals = result.outcome.duals
    if result.status != "optimal" or result.objective is None or duals is None:
        return None
    gradient = np.where(np.abs(duals) > NEGLIGIBLE, duals, 0.0)[-len(columns) :]
    coefficients = {name: value for name, value in zip(point, gradient.tolist()) if value}
    products = {pair: value for pair, value in zip(pairs, gradient[len(point) :].tolist()) if value}
    used = [row.name for row, dual in zip(outer.form.rows, duals) if abs(dual) > NEGLIGIBLE]
    rhs = float(gradient @ target) - result.objective
    inequality = scaled(Inequality(coefficients, rhs, products, row=sum_of(used) if used else "the bounds"))
    if not gradient.any() or inequality.violation(point) <= MARGIN * tolerance(inequality):
        return None
    with contextlib.suppress(UndecidedError):
        if outer.violator(inequality, work) is None:
            return inequality
    return None


def _distance(form: Form, columns: list[int], target: np.ndarray) -> Form:
    """The program for the 1-norm distance of these columns from `target`. Its last rows tie them to it."""
    count = len(columns)
    wider = with_variables(form, [f"distance {at}" for at in range(2 * count)], lower=0.0)
    picks = sparse.identity(form.size, format="csr")[columns]
    ties = replace(
        wider,
        rows=[Named(form.variables[column].name) for column in columns],
        matrix=sparse.hstack([picks, sparse.identity(count), -sparse.identity(count)], format="csr"),
        row_lower=target,
        row_upper=target,
        quadratic={},
    )
    return replace(wider.plus_rows(ties), cost=np.concatenate([np.zeros(form.size), np.ones(2 * count)]), sense=1)
