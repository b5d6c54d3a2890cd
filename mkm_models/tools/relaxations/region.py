"""A model's continuous relaxation as a set, and the question whether some point of it violates an inequality."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from ... import solvers
from ...standard import Form, Quadratic, worst_violations
from ...standard.form import OBJECTIVE
from ..inequality import Inequality, product_of
from ..snapshot import maximising, names_of, objective_terms, with_row, with_variables
from ..support import Simplex
from ..work import UndecidedError, Work

OBJECTIVE_ROW = "the objective"
ABSOLUTE = 1e-6  # a row holds if no point exceeds it by more than this,
RELATIVE = 1e-8  # plus this share of its side
FEASIBLE = 1e-7  # a witness may miss a row of its own set by this much, relative to the row's largest term
ACCURATE = solvers.Settings(gap=2e-8, tuning={"scip": {"numerics/feastol": 1e-8}})
BOX = 1e3  # times the size of a known point: where a witness is sought if a program has no optimum
SHARE_OF_ONE_ROW = 0.25  # of the time left, for a row that needs a global solver
TANGENT_STEPS = 3

Point = dict[str, float]


def with_epigraph(form: Form, name: str) -> Form:
    """With a column that is at least the objective, or at most if that is maximised."""
    wider = with_variables(form, [name])
    linear, quadratic = objective_terms(wider, form.sense)
    linear[-1] = -form.sense
    return with_row(wider, OBJECTIVE_ROW, linear, upper=-form.sense * form.constant, quadratic=quadratic)


def linearised(form: Form) -> tuple[Form, dict[tuple[str, str], int]]:
    """A polyhedron with a column for each product of two variables, and those columns. It leaves out any cones.

    With its products put in, each point of the form is a point of the polyhedron.
    """
    names = names_of(form.variables)
    column_of: dict[tuple[str, str], int] = {}
    products = sparse.dok_matrix((len(form.rows), form.size + sum(len(terms.v) for terms in form.quadratic.values())))
    for row, terms in form.quadratic.items():
        for i, j, value in terms.terms():
            products[row, column_of.setdefault(product_of(names[i], names[j]), form.size + len(column_of))] = value
    lower = np.array([0.0 if left == right else -np.inf for left, right in column_of])
    wider = with_variables(replace(form, quadratic={}, cones=[]), ["*".join(pair) for pair in column_of], lower)
    return replace(wider, matrix=sparse.csr_matrix(wider.matrix + products.tocsr()[:, : wider.size])), column_of


def scaled(inequality: Inequality) -> Inequality:
    """With a largest coefficient of at least 1, so that small numbers cannot hide a violation."""
    largest = max(map(abs, [*inequality.coefficients.values(), *inequality.products.values()]), default=1.0)
    return inequality.times(1 / largest) if 0 < largest < 1 else inequality


def tolerance(inequality: Inequality) -> float:
    return ABSOLUTE + RELATIVE * abs(inequality.rhs)


class Region:
    """The points that satisfy a form's rows, bounds and cones, whatever their integrality.

    `epigraph` names a further column, which bounds the objective.
    """

    def __init__(self, form: Form, work: Work, epigraph: str | None = None) -> None:
        self.source = form.relaxed()
        self.epigraph = epigraph
        self.form = (self.source if epigraph is None else with_epigraph(self.source, epigraph)).without_objective()
        self.names = names_of(self.form.variables)
        self.column = {name: column for column, name in enumerate(self.names)}
        self.polyhedron, self.product_column = linearised(self.form)
        self._simplex = Simplex(self.polyhedron, work.clock)
        self._used = np.ones(len(self.form.rows), bool)
        self._inner: np.ndarray | None = None

    @property
    def is_polyhedral(self) -> bool:
        return not (self.form.quadratic or self.form.cones)

    def use_row(self, row: int, used: bool) -> None:
        self._used[row] = used
        self._simplex.use_row(row, used)

    def _current(self) -> Form:
        return self.form if self._used.all() else self.form.with_rows(np.flatnonzero(self._used))

    def inner_point(self, work: Work) -> np.ndarray | None:
        """Some point, or None if there is none."""
        if self._inner is None:
            result = work.solve(self.source.without_objective(), settings=ACCURATE)
            if result.status == "infeasible":
                return None
            if result.x is None:
                raise work.undecided(result)
            self._inner = self._on_epigraph(result.x)
        return self._inner

    def _on_epigraph(self, x: np.ndarray) -> np.ndarray:
        """The point's own columns, with the objective's value in the epigraph's."""
        own = x[: self.source.size]
        return own if self.epigraph is None else np.append(own, self.source.value(own))

    def named(self, x: np.ndarray) -> Point:
        return dict(zip(self.names, (x + 0.0).tolist()))

    def contains(self, x: np.ndarray) -> bool:
        return max(worst_violations(self._current(), x).values()).amount <= FEASIBLE

    def extreme(self, direction: np.ndarray, work: Work) -> np.ndarray | None:
        """A point that is far in this direction: the farthest, or else the farthest in a large box."""
        if self.is_polyhedral:
            x = self._simplex.maximise(direction).x
            if x is not None:
                return self._on_epigraph(x)
        x = work.solve(maximising(self._boxed(work), direction), settings=ACCURATE).x
        return None if x is None else self._on_epigraph(x)

    def _boxed(self, work: Work) -> Form:
        inner = self.inner_point(work)
        assert inner is not None
        form = self._current()
        reach = BOX * (1 + np.abs(inner).max(initial=0))
        return replace(form, lower=np.maximum(form.lower, -reach), upper=np.minimum(form.upper, reach))

    def violator(self, inequality: Inequality, work: Work) -> Point | None:
        """A checked point of the region that violates the inequality, or None if a solver's bound shows there is none.

        The first program is linear, over the polyhedron that holds the region. Where that settles nothing, the second
        is over the region itself: convex for a linear inequality, and for a quadratic one SCIP's to solve globally.
        """
        work.keep_time()
        row = scaled(inequality)
        inner = self.inner_point(work)
        if inner is None:
            return None
        if row.violation(self.named(inner)) > tolerance(row):
            return self.named(inner)
        cap = row.rhs + max(1.0, abs(row.rhs))  # far enough for a witness, and it keeps the program bounded
        if row.products.keys() <= self.product_column.keys():
            direction = self._direction(row, self.polyhedron.size)
            direction[[self.product_column[pair] for pair in row.products]] = list(row.products.values())
            found = self._simplex.maximise(direction)
            if found.bound <= row.rhs + tolerance(row) and found.x is not None:
                return None
            point = self._witness(row, self._simplex.reach(direction, cap) if found.x is None else found.x)
            if point is not None:
                return point
        return self._violator_by_solver(row, cap, work)

    def _direction(self, row: Inequality, size: int) -> np.ndarray:
        direction = np.zeros(size)
        direction[[self.column[name] for name in row.coefficients]] = list(row.coefficients.values())
        return direction

    def _witness(self, row: Inequality, x: np.ndarray | None) -> Point | None:
        if x is None:
            return None
        for candidate in (self._on_epigraph(x), x[: self.form.size]):
            point = self.named(candidate)
            if row.violation(point) > tolerance(row) and self.contains(candidate):
                return point
        return None

    def _violator_by_solver(self, row: Inequality, cap: float, work: Work) -> Point | None:
        direction = self._direction(row, self.form.size)
        program = maximising(self._current(), direction, self._quadratic(row))
        if not row.products:
            program = with_row(program, "the cap", direction, upper=cap)
        elif program.factors[OBJECTIVE] is None:
            point = self._by_tangents(row, direction, work)
            if point is not None:
                return point
        result = work.share(SHARE_OF_ONE_ROW).solve(program, settings=ACCURATE)
        if result.bound is not None and result.bound <= row.rhs + tolerance(row):
            return None
        point = self._witness(row, result.x)
        if point is None:
            work.keep_time()
            raise UndecidedError(f"{result.solver} could not tell whether a point violates {row.row}")
        return point

    def _quadratic(self, row: Inequality) -> Quadratic | None:
        if not row.products:
            return None
        pairs = np.sort([[self.column[left], self.column[right]] for left, right in row.products], axis=1)
        return Quadratic(pairs[:, 0], pairs[:, 1], np.array(list(row.products.values()), float))

    def _by_tangents(self, row: Inequality, direction: np.ndarray, work: Work) -> Point | None:
        """Maximise the tangent of a quadratic row at the last point, a few times. A convex row rises with each step."""
        terms = self._quadratic(row)
        x = self.inner_point(work)
        assert terms is not None
        hessian = 2 * terms.symmetric(self.form.size)
        for _ in range(TANGENT_STEPS):
            if x is None:
                break
            x = self.extreme(direction + hessian @ x, work)
            point = self._witness(row, x)
            if point is not None:
                return point
        return None

    def bound(self, work: Work) -> float | None:
        """The relaxation's optimum: infinite if there is none, and None if it was not found."""
        result = work.solve(self.source)
        if result.status in ("infeasible", "unbounded"):
            return self.source.sense * (math.inf if result.status == "infeasible" else -math.inf)
        return result.objective if result.status == "optimal" else None
