"""The dimension of a hull and of its faces, from solves and an exact rank, as in Walter's IPO.

The points found so far satisfy some equations. A solver looks for a point off each. Either it finds one, and the span
grows, or it proves that there is none, and the equation holds on all. That takes at most two solves a variable.
"""

from fractions import Fraction

import numpy as np

from ...standard import Form
from ..exact import Span, fraction, whole
from ..snapshot import at_integers, maximising, with_row, with_variables
from ..work import UndecidedError, Work
from .space import Space

TOLERANCE = 1e-6  # by which a point with continuous entries must violate an inequality whose largest coefficient is 1
ACTIVE = 1e-7  # a row with no more slack than this, relative to its size, is taken to hold with equality
NO_EXACT_POINT = "the solver's point holds only within its tolerances; is some M too large?"


class Faces:
    """Asks a solver for points, and remembers them. If `points` is known to be `complete`, no solver is needed."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.points: list[np.ndarray] = []
        self.complete = False

    def violator(self, inequality: np.ndarray, work: Work, face: np.ndarray | None = None) -> np.ndarray | None:
        """A point that violates the inequality, and has equality in `face`. None if there is none."""
        for known in self.points:
            if inequality @ known < 0 and (face is None or face @ known == 0):
                return known
        if self.complete:
            return None
        work.keep_time()
        find = self._mixed_point if self.space.is_mixed else self._integer_point
        point = find(inequality, face, work)
        if point is None:
            return None
        if inequality @ point >= 0 or (face is not None and face @ point != 0):
            raise UndecidedError(NO_EXACT_POINT)
        self.points.append(point)
        return point

    def span(self, work: Work, face: np.ndarray | None = None, enough: int | None = None) -> Span:
        """The span of the points with equality in `face`. The search ends early at the dimension `enough`."""
        span = Span(1 + len(self.space.columns))
        for known in self.points:
            if face is None or face @ known == 0:
                span.add(known)
        proven: set[tuple[int, ...]] = set()
        while not self.complete and (enough is None or span.rank <= enough):
            work.say(f"spanning the {'hull' if face is None else 'face'}: dimension {span.rank - 1} so far")
            unproven = [equation for equation in span.equations if tuple(equation) not in proven]
            if not unproven:
                break
            equation = min(unproven, key=lambda entries: max(map(abs, entries))) if span.rank else unproven[0]
            point = self.violator(-equation, work, face)
            if point is None and span.rank:
                point = self.violator(equation, work, face)
            if point is not None:
                span.add(point)
            elif span.rank:
                proven.add(tuple(equation))
            else:
                break  # the first equation was 1 = 0, so there is no point at all
        return span

    def _on_columns(self, vector: np.ndarray) -> np.ndarray:
        """The a of aᵀx ≤ b, over all the model's columns."""
        coefficients = np.zeros(self.space.form.size)
        coefficients[self.space.columns] = -vector[1:].astype(float)
        return coefficients

    def _within(self, face: np.ndarray | None) -> Form:
        if face is None:
            return self.space.form
        return with_row(self.space.form, "the face", self._on_columns(face), float(face[0]), float(face[0]))

    def _integer_point(self, inequality: np.ndarray, face: np.ndarray | None, work: Work) -> np.ndarray | None:
        """All numbers are whole, so a violation is at least 1, and no tolerance of the solver can hide one."""
        form = with_row(self._within(face), "the violation", self._on_columns(inequality), lower=inequality[0] + 1.0)
        result = work.solve(form)
        if result.status == "infeasible":
            return None
        if result.x is None:
            raise work.undecided(result)
        x = np.where(form.integer, np.round(result.x), result.x)
        values = self.space.exact_values(x)
        if len(self.space.continuous):
            is_feasible = work.solve(self.space.form.with_fixed(form.integer, x)).x is not None
        else:
            is_feasible = self.space.holds(values)
        if not is_feasible:
            work.keep_time()
            raise UndecidedError(NO_EXACT_POINT)
        return self.space.point(values)

    def _mixed_point(self, inequality: np.ndarray, face: np.ndarray | None, work: Work) -> np.ndarray | None:
        """Maximise the violation up to 1, so that the program has an optimum even if the hull is unbounded."""
        size = self.space.form.size
        scale = float(max(map(abs, inequality[1:]))) or 1.0
        form = with_variables(self._within(face), ["violation"], upper=1.0)
        coefficients = np.append(self._on_columns(inequality) / scale, -1.0)
        form = with_row(form, "the violation", coefficients, lower=inequality[0] / scale)
        form = maximising(form, np.append(np.zeros(size), 1.0))
        result = work.solve(form)
        if result.status == "infeasible" or (result.bound is not None and result.bound <= TOLERANCE):
            return None
        if result.x is None:
            raise work.undecided(result)
        x = np.where(form.integer, np.round(result.x), result.x)
        vertex = work.solve(at_integers(form, x))
        if vertex.x is None:
            raise work.undecided(vertex)
        if vertex.x[size] <= TOLERANCE and result.status == "optimal" and result.x[size] <= 10 * TOLERANCE:
            return None
        return self.space.point(self._made_exact(vertex.x[:size], face))

    def _made_exact(self, x: np.ndarray, face: np.ndarray | None) -> list[Fraction | int]:
        """The point near `x` that solves its active rows exactly."""
        space = self.space
        values = space.exact_values(x)
        constant = np.setdiff1d(np.arange(len(x)), space.continuous)
        span = Span(1 + len(x))  # of the equations; what is orthogonal to them all is the solution
        for column in constant.tolist():
            span.add(_equation(len(x), [column], [1], values[column]))
        if face is not None:
            span.add(_equation(len(x), space.columns, list(-face[1:]), face[0]))
        for row in space.rows:
            size = max([abs(row.side), *map(abs, row.coefficients)])
            if row.applies(values) and row.slack(values) <= ACTIVE * size:
                span.add(_equation(len(x), row.columns, row.coefficients, row.side))
        for column in space.continuous.tolist():
            if len(span.equations) > 1 and _is_free(span.equations, 1 + column):
                span.add(_equation(len(x), [column], [1], fraction(round(x[column], 9))))
        if len(span.equations) != 1 or span.equations[0][0] == 0:
            raise UndecidedError(NO_EXACT_POINT)
        weight, *entries = span.equations[0]
        solution: list[Fraction | int] = [Fraction(entry, weight) for entry in entries]
        if not space.holds(solution):
            raise UndecidedError(NO_EXACT_POINT)
        return solution


def _equation(size: int, columns: list[int], coefficients: list[int], side: Fraction | int) -> np.ndarray:
    entries: list[Fraction | int] = [-side] + [0] * size
    for column, coefficient in zip(columns, coefficients):
        entries[1 + column] = coefficient
    return whole(entries)


def _is_free(solutions: np.ndarray, place: int) -> bool:
    """Whether this entry differs among the solutions, each divided by its first entry."""
    pairs = Span(2)
    for solution in solutions:
        pairs.add(solution[[0, place]])
    return pairs.rank == 2
