"""The matrix form of a model, and its problem class."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike
from pyomo.core.expr.visitor import identify_variables
from scipy import sparse

from .cones import SecondOrder, as_cone
from .features import Feature
from .quadratic import Quadratic

Component = Any  # a Pyomo model, variable, row or expression, which have no static types
OBJECTIVE = -1  # the objective's key among the rows
WELL_SCALED = 1e3  # coefficients within this factor of 1 have given no solver trouble in our tests
NEARLY_WHOLE = 1e-9  # by which a bound that was computed may miss the whole number that it means


class Cone(NamedTuple):
    """`matrix @ x + constant` is the upper triangle, row by row, of a matrix that must be PSD."""

    name: str
    size: int
    matrix: sparse.csr_matrix
    constant: np.ndarray

    def square(self, upper: np.ndarray) -> np.ndarray:
        full = np.zeros((self.size, self.size))
        full[np.triu_indices(self.size)] = upper
        return full + np.triu(full, 1).T


class Sos(NamedTuple):
    name: str
    level: int
    columns: list[int]
    weights: list[float]


@dataclass(frozen=True, eq=False)
class Form:
    """Optimise `cost @ x + constant` subject to `row_lower ≤ matrix @ x ≤ row_upper` and bounds, plus extras.

    `quadratic` and `nonlinear` add terms to a row, or to the objective under the key OBJECTIVE.
    `indicators` maps a row to the (column, value) that switches it on.
    """

    model: Component
    variables: list[Component]
    lower: np.ndarray
    upper: np.ndarray
    integer: np.ndarray
    rows: list[Component]
    matrix: sparse.csr_matrix
    row_lower: np.ndarray
    row_upper: np.ndarray
    objective: Component
    cost: np.ndarray
    constant: float
    sense: int  # 1 minimises, -1 maximises
    quadratic: dict[int, Quadratic] = field(default_factory=dict)
    nonlinear: dict[int, Component] = field(default_factory=dict)
    indicators: dict[int, tuple[int, int]] = field(default_factory=dict)
    sos: list[Sos] = field(default_factory=list)
    cones: list[Cone] = field(default_factory=list)

    @property
    def size(self) -> int:
        return len(self.variables)

    @cached_property
    def column(self) -> dict[int, int]:
        """The column of a variable, by its `id`."""
        return {id(variable): index for index, variable in enumerate(self.variables)}

    def sides(self) -> list[tuple[float, float]]:
        """The lower and the upper side of each row."""
        return list(zip(self.row_lower.tolist(), self.row_upper.tolist()))

    def linear_terms(self, row: int) -> tuple[list[int], list[float]]:
        """The columns and coefficients of a row, or of the OBJECTIVE."""
        if row == OBJECTIVE:
            used = np.flatnonzero(self.cost)
            return used.tolist(), self.cost[used].tolist()
        span = slice(self.matrix.indptr[row], self.matrix.indptr[row + 1])
        return self.matrix.indices[span].tolist(), self.matrix.data[span].tolist()

    @cached_property
    def factors(self) -> dict[int, sparse.csr_matrix | None]:
        """For each quadratic term, its factor in the direction that must be convex; None where it is not."""
        found = {}
        for row, terms in self.quadratic.items():
            if row == OBJECTIVE:
                found[row] = terms.factor(self.sense, self.size)
            elif np.isfinite(self.row_lower[row]) and np.isfinite(self.row_upper[row]):
                found[row] = None
            else:
                found[row] = terms.factor(1 if np.isfinite(self.row_upper[row]) else -1, self.size)
        return found

    @cached_property
    def second_order(self) -> dict[int, SecondOrder]:
        """The rows without a factor that are convex all the same, such as x² + y² ≤ t² with t ≥ 0."""
        found = {}
        for row, terms in self.quadratic.items():
            if row == OBJECTIVE or self.factors[row] is not None or self.linear_terms(row)[0]:
                continue
            if self.row_lower[row] == -np.inf:
                found[row] = as_cone(terms, -self.row_upper[row], self.lower)
            elif self.row_upper[row] == np.inf:
                found[row] = as_cone(terms._replace(v=-terms.v), self.row_lower[row], self.lower)
        return {row: cone for row, cone in found.items() if cone is not None}

    @cached_property
    def features(self) -> frozenset[Feature]:
        present = {
            Feature.INTEGER: self.integer.any(),
            Feature.QUADRATIC_OBJECTIVE: OBJECTIVE in self.quadratic,
            Feature.QUADRATIC_ROWS: any(row != OBJECTIVE for row in self.quadratic),
            Feature.INTEGER_QUADRATIC: self.integer.any() and self.quadratic,
            Feature.NONCONVEX: any(f is None and row not in self.second_order for row, f in self.factors.items()),
            Feature.NONLINEAR: self.nonlinear,
            Feature.SOS: self.sos,
            Feature.INDICATOR: self.indicators,
            Feature.PSD: self.cones,
        }
        return frozenset(feature for feature, found in present.items() if found)

    @property
    def discrete(self) -> bool:
        return bool(self.integer.any() or self.sos or self.indicators)

    @property
    def kind(self) -> str:
        """The problem class: LP, QP, QCP, SDP or NLP, with MI in front if it has integers."""
        names = [
            (Feature.NONLINEAR, "NLP"),
            (Feature.PSD, "SDP"),
            (Feature.QUADRATIC_ROWS, "QCP"),
            (Feature.QUADRATIC_OBJECTIVE, "QP"),
        ]
        base = next((name for feature, name in names if feature in self.features), "LP")
        name = f"MI{base}" if self.integer.any() else base
        return f"non-convex {name}" if Feature.NONCONVEX in self.features else name

    def missing(self, takes: frozenset[Feature]) -> str:
        """What this model holds that `takes` lacks, in words; empty if nothing."""
        lacking = self.features - takes
        if lacking & {Feature.INTEGER, Feature.QUADRATIC_ROWS}:
            lacking -= {Feature.INTEGER_QUADRATIC}
        return " or ".join(feature.value for feature in Feature if feature in lacking)

    @property
    def badly_scaled(self) -> bool:
        """Whether some coefficient is large, or a quarter of them tiny, as with features in the wrong unit."""
        entries = np.abs(self.matrix.data)
        others = np.abs(np.concatenate([self.cost, *(terms.v for terms in self.quadratic.values())]))
        large = max(entries.max(initial=0), others.max(initial=0)) > WELL_SCALED
        return bool(large or (len(entries) and np.quantile(entries, 0.25) < 1 / WELL_SCALED))

    def whole_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The variables' bounds, with those of an integer drawn in to whole numbers."""
        lower = np.ceil(self.lower - NEARLY_WHOLE)
        upper = np.floor(self.upper + NEARLY_WHOLE)
        return np.where(self.integer, lower, self.lower), np.where(self.integer, upper, self.upper)

    def columns_in(self, row: int) -> list[int]:
        """The columns that a row depends on."""
        columns = self.linear_terms(row)[0]
        if row in self.quadratic:
            columns += [*self.quadratic[row].i.tolist(), *self.quadratic[row].j.tolist()]
        if row in self.nonlinear:
            columns += [self.column[id(variable)] for variable in identify_variables(self.nonlinear[row])]
        if row in self.indicators:
            columns.append(self.indicators[row][0])
        return columns

    def with_rows(self, chosen: ArrayLike) -> "Form":
        """Only these rows, in this order."""
        kept = np.asarray(chosen, int)
        moved = {old: new for new, old in enumerate(kept.tolist())} | {OBJECTIVE: OBJECTIVE}
        return replace(
            self,
            rows=[self.rows[row] for row in kept.tolist()],
            matrix=self.matrix[kept],
            row_lower=self.row_lower[kept],
            row_upper=self.row_upper[kept],
            quadratic={moved[row]: terms for row, terms in self.quadratic.items() if row in moved},
            nonlinear={moved[row]: terms for row, terms in self.nonlinear.items() if row in moved},
            indicators={moved[row]: switch for row, switch in self.indicators.items() if row in moved},
        )

    def plus_rows(self, *others: "Form") -> "Form":
        """With the rows of forms that have the same columns."""
        if not others:
            return self
        quadratic = dict(self.quadratic)
        indicators = dict(self.indicators)
        first = len(self.rows)
        for other in others:
            quadratic |= {first + row: terms for row, terms in other.quadratic.items() if row != OBJECTIVE}
            indicators |= {first + row: switch for row, switch in other.indicators.items()}
            first += len(other.rows)
        forms = [self, *others]
        return replace(
            self,
            rows=[row for form in forms for row in form.rows],
            matrix=sparse.vstack([form.matrix for form in forms], format="csr"),
            row_lower=np.concatenate([form.row_lower for form in forms]),
            row_upper=np.concatenate([form.row_upper for form in forms]),
            quadratic=quadratic,
            indicators=indicators,
        )

    def with_columns(self, place: np.ndarray, size: int) -> "Form":
        """With column k moved to `place[k]` of `size` columns. The new columns are free, and in no row."""

        def spread(values: np.ndarray, otherwise: float) -> np.ndarray:
            result = np.full(size, otherwise)
            result[place] = values
            return result

        def moved(terms: Quadratic) -> Quadratic:
            left = place[terms.i]
            right = place[terms.j]
            return Quadratic(np.minimum(left, right), np.maximum(left, right), terms.v)

        shift = sparse.csr_matrix((np.ones(self.size), (np.arange(self.size), place)), (self.size, size))
        by_place = dict(zip(place.tolist(), self.variables))
        return replace(
            self,
            variables=[by_place.get(column) for column in range(size)],
            lower=spread(self.lower, -np.inf),
            upper=spread(self.upper, np.inf),
            integer=spread(self.integer, False),
            matrix=self.matrix @ shift,
            cost=spread(self.cost, 0.0),
            quadratic={row: moved(terms) for row, terms in self.quadratic.items()},
            indicators={row: (int(place[column]), value) for row, (column, value) in self.indicators.items()},
            sos=[sos._replace(columns=place[sos.columns].tolist()) for sos in self.sos],
            cones=[cone._replace(matrix=cone.matrix @ shift) for cone in self.cones],
        )

    def with_fixed(self, chosen: np.ndarray, x: np.ndarray) -> "Form":
        """With the `chosen` columns held at their values in `x`."""
        return replace(self, lower=np.where(chosen, x, self.lower), upper=np.where(chosen, x, self.upper))

    def without_objective(self) -> "Form":
        """The question whether there is a feasible point at all."""
        return replace(
            self,
            cost=np.zeros(self.size),
            constant=0.0,
            quadratic={row: terms for row, terms in self.quadratic.items() if row != OBJECTIVE},
            nonlinear={row: terms for row, terms in self.nonlinear.items() if row != OBJECTIVE},
        )

    def relaxed(self) -> "Form":
        """The continuous relaxation: no integrality, SOS or indicator constraints."""
        kept = [row for row in range(len(self.rows)) if row not in self.indicators]
        return replace(self.with_rows(kept) if self.indicators else self, integer=np.zeros(self.size, bool), sos=[])

    def point(self) -> np.ndarray:
        """The values that the model's variables hold now; NaN where there is none."""
        return np.array([np.nan if v.value is None else v.value for v in self.variables], dtype=float)

    def load(self, x: np.ndarray) -> None:
        """Store `x` in the model's variables. NaN stands for no value."""
        for variable, value in zip(self.variables, x.tolist()):
            if not variable.fixed:
                variable.set_value(None if value != value else value, skip_validation=True)

    def value(self, x: np.ndarray) -> float:
        """The objective at `x`."""
        return float(self.cost @ x) + self.constant + self.extra_value(OBJECTIVE, x)

    def extra_value(self, row: int, x: np.ndarray) -> float:
        """The quadratic and nonlinear part of a row at `x`."""
        total = self.quadratic[row].value(x) if row in self.quadratic else 0.0
        if row in self.nonlinear:
            self.load(x)
            found = pyo.value(self.nonlinear[row], exception=False)
            total += found if isinstance(found, int | float) else np.nan
        return total

    @cached_property
    def digest(self) -> str:
        """Equal for two forms with the same variables by name, and the same numbers in the same places."""
        matrices = [self.matrix, *(cone.matrix for cone in self.cones)]
        parts: list[ArrayLike] = [
            *(self.lower, self.upper, self.integer, self.row_lower, self.row_upper, self.cost),
            [self.constant, self.sense, *self.quadratic],
            *(part for matrix in matrices for part in (matrix.indptr, matrix.indices, matrix.data)),
            *(cone.constant for cone in self.cones),
            *(part for terms in self.quadratic.values() for part in terms),
            *([sos.level, *sos.columns] for sos in self.sos),
            [(row, *switch) for row, switch in self.indicators.items()],
        ]
        words = [*(variable.name for variable in self.variables), *map(str, self.nonlinear.values())]
        digest = hashlib.sha256("\n".join(words).encode())
        for part in parts:
            digest.update((np.asarray(part, dtype=float) + 0.0).tobytes() + b"|")
        return digest.hexdigest()
