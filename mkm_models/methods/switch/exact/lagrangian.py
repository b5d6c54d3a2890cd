"""The Lagrangian of a leaf, and its least value, in integers.

Give row r a multiplier y_r, which is positive on its lower side and negative on its upper one. At every feasible x,

    weight · objective(x) ≥ weight · objective(x) - Σ y_r (row_r(x) - side_r).

The right side has up to two quadratics: the objective's, times the weight, and the quadratic row's, times |y|. Each is
m · ½ xᵀ(D + S)x, as in `curvature.py`. For any vector z, m · ½ xᵀSx ≥ (Sz) · x - zᵀSz / 2m. With these tangents in
place of S, what is left is a constant plus ½ d_k x_k² + gradient_k x_k for each variable. Its least value over the
variables' bounds and the open binaries is found term by term, and bounds the leaf.

The gradient is linear in the y and the z, which are together the *multipliers*. A weight of 0 leaves the objective
out, and a positive bound then shows that there is no feasible point.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....errors import UnsupportedError
from .curvature import Curvature, curvature_of
from .logic import OPEN, Values
from .model import ExactModel, Vector, bits_for, float_below, whole

ROW = 0  # the sort of a y
OF_OBJECTIVE = 1  # and of a z, by its quadratic
OF_QUADRATIC_ROW = 2


class Key(NamedTuple):
    """Names one multiplier."""

    sort: int
    index: int  # type: ignore[assignment]  # the row of a y, or the column of a z


@dataclass
class Dual:
    """All of these are over the `denominator`, and the gradient is also over the model's scale."""

    denominator: int
    weight: int
    multipliers: dict[Key, int]
    gradient: dict[int, int]  # of the columns that matter; each other one has a least term of 0


class Lagrangian:
    def __init__(self, model: ExactModel) -> None:
        task = model.task
        self.model = model
        self.quadratic_row = task.quadratic_row
        has_upper_side = task.quadratic_row is not None and np.isfinite(task.row_upper[task.quadratic_row])
        if has_upper_side and np.isfinite(task.row_lower[task.quadratic_row]):
            raise UnsupportedError("a quadratic row with two sides is not convex")
        row_sign = 1 if has_upper_side else -1
        self._curvatures: dict[int, Curvature] = {
            OF_OBJECTIVE: curvature_of(model, task.objective_terms, 1, "the objective"),
            OF_QUADRATIC_ROW: curvature_of(model, task.row_terms, row_sign, "the quadratic row"),
        }
        self.coupled = sorted({column for curvature in self._curvatures.values() for column in curvature.coupling})
        self._coupled_hessians = {
            sort: sign * terms.hessian(model.size)[self.coupled][:, self.coupled].toarray()
            for sort, terms, sign in (
                (OF_OBJECTIVE, task.objective_terms, 1),
                (OF_QUADRATIC_ROW, task.row_terms, row_sign),
            )
        }
        self._inverse: tuple[dict[int, float], np.ndarray] | None = None  # the last one, with its factors

        self._curved = {column for curvature in self._curvatures.values() for column in curvature.diagonal}
        rests_at_zero = np.where(task.cost > 0, task.lower == 0, (task.upper == 0) | (task.cost == 0))
        is_priced = task.binary & (task.cost != 0)
        self._always = sorted(self._curved.union(np.flatnonzero(~rests_at_zero | is_priced).tolist()))
        self._is_binary: list[bool] = task.binary.tolist()

    def effect(self, key: Key) -> tuple[int, Vector]:
        """A sign and a vector, whose product one unit of this multiplier adds to the gradient."""
        if key.sort == ROW:
            return -1, self.model.row(key.index)
        return 1, self._curvatures[key.sort].coupling[key.index]

    def add(self, dual: Dual, key: Key, amount: int) -> None:
        """Change one multiplier, and keep the gradient in step."""
        dual.multipliers[key] = dual.multipliers.get(key, 0) + amount
        sign, vector = self.effect(key)
        amount *= sign
        gradient = dual.gradient
        for column, entry in vector:
            if column in gradient:
                gradient[column] += amount * entry
            else:
                gradient[column] = amount * entry + dual.weight * self.model.cost[column]

    def _factors(self, dual: Dual) -> dict[int, int]:
        """The m of each quadratic."""
        on_row = 0 if self.quadratic_row is None else dual.multipliers.get(Key(ROW, self.quadratic_row), 0)
        return {OF_OBJECTIVE: dual.weight, OF_QUADRATIC_ROW: abs(on_row)}

    def diagonal(self, dual: Dual) -> dict[int, int]:
        """Each d_k that is not 0, on the gradient's scale."""
        found: dict[int, int] = {}
        for sort, factor in self._factors(dual).items():
            for column, entry in self._curvatures[sort].diagonal.items() if factor else ():
                found[column] = found.get(column, 0) + factor * entry
        return {column: entry for column, entry in found.items() if entry}

    def dual(self, on_rows: dict[int, float], weight: int) -> Dual:
        """With these y, and with tangents near the Lagrangian's minimiser."""
        bits = 2 * bits_for([np.array(list(on_rows.values()))])
        scaled_weight = weight << bits
        gradient = {column: scaled_weight * self.model.cost[column] for column in self._always}
        dual = Dual(1 << bits, scaled_weight, {}, gradient)
        for row, multiplier in on_rows.items():
            self.add(dual, Key(ROW, row), whole(multiplier, bits))
        if self.coupled:
            self._add_tangents(dual, bits)
        return dual

    def _add_tangents(self, dual: Dual, bits: int) -> None:
        """Any z is valid, so floating point may choose it: z = m x, where x is about the minimiser."""
        factors = {sort: factor / dual.denominator for sort, factor in self._factors(dual).items()}
        if self._inverse is None or self._inverse[0] != factors:
            hessian = np.sum([factor * self._coupled_hessians[sort] for sort, factor in factors.items()], axis=0)
            units = 1 / np.sqrt(np.where(hessian.diagonal() > 0, hessian.diagonal(), 1))
            scaling = np.outer(units, units)
            self._inverse = factors, scaling * np.linalg.pinv(hessian * scaling, hermitian=True)
        scale = dual.denominator * self.model.scale
        minimiser = -self._inverse[1] @ [dual.gradient[column] / scale for column in self.coupled]
        for sort, factor in factors.items():
            for column, x in zip(self.coupled, minimiser.tolist()):
                if factor and column in self._curvatures[sort].coupling:
                    self.add(dual, Key(sort, column), whole(factor * x, bits))

    def _constant(self, dual: Dual) -> int | None:
        """Over the denominator and the square of the scale, rounded down; None for minus infinity."""
        model = self.model
        multipliers = dual.multipliers
        linear = dual.weight * model.constant
        squares = {OF_OBJECTIVE: 0, OF_QUADRATIC_ROW: 0}  # zᵀSz
        for key, multiplier in multipliers.items():
            if key.sort != ROW:
                row_of_s = self.effect(key)[1]
                product = sum([entry * multipliers.get(Key(key.sort, other), 0) for other, entry in row_of_s])
                squares[key.sort] += multiplier * product
            elif multiplier:
                side = model.side(key.index, multiplier)
                if side is None:
                    return None
                linear += multiplier * side
        constant = linear * model.scale
        for sort, factor in self._factors(dual).items():
            if squares[sort] and not factor:
                return None
            if squares[sort]:
                constant += -squares[sort] * model.scale // (2 * factor)
        return constant

    def _least_term(self, column: int, curvature: int, gradient: int) -> int | None:
        """Of ½ curvature x² + gradient x between the column's bounds, in the units of `_constant`."""
        scale = self.model.scale
        lower = self.model.lower[column]
        upper = self.model.upper[column]
        if curvature == 0:
            end = lower if gradient > 0 else upper
            return None if end is None else gradient * end

        def at(x: int) -> int:
            return curvature * x * x // (2 * scale) + gradient * x

        if curvature < 0:
            return None if lower is None or upper is None else min(at(lower), at(upper))
        if lower is not None and -gradient * scale <= lower * curvature:
            return at(lower)
        if upper is not None and -gradient * scale >= upper * curvature:
            return at(upper)
        return -gradient * gradient * scale // (2 * curvature)

    def least_value(self, dual: Dual, values: Values) -> float:
        """The Lagrangian's, where the binaries have these values. It is only ever rounded down."""
        scale = self.model.scale
        total = self._constant(dual)
        if total is None:
            return -np.inf
        diagonal = self.diagonal(dual)
        of_binaries = 0
        for column, gradient in dual.gradient.items():
            if self._is_binary[column]:
                if values[column] == 1 or (values[column] == OPEN and gradient < 0):
                    of_binaries += gradient
            elif gradient or column in diagonal:
                term = self._least_term(column, diagonal.get(column, 0), gradient)
                if term is None:
                    return -np.inf
                total += term
        return float_below(total + of_binaries * scale, dual.denominator * scale * scale)
