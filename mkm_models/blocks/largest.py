"""The sum of the K largest entries, Θ_K: compactly by Lemma 2, and by Eq. 10's subsets."""

import itertools
import math
import numbers
from collections.abc import Hashable, Iterable, Iterator, Mapping

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike
from pyomo.core.base.block import ScalarBlock
from pyomo.core.expr.numvalue import NumericValue

from ..errors import InputError
from ..limits import ROUNDING, require
from .aliases import Component, Expression, Row
from .rules import forget_rules
from .variables import assign

_INSTEAD = "Use the `paper` formulation, which Lemma 2 makes equivalent"


class SumLargest(ScalarBlock):
    """The block that `sum_largest` returns. It has its own class so that the verifier can find it in any model."""

    def check_k(self) -> None:
        """A mutable K can have been set to anything since the block was made."""
        _check_k(self.k, len(self.ENTRIES), weights_of(self))


def weights_of(block: Component) -> np.ndarray | None:
    return np.array([block.weight[n] for n in block.ENTRIES]) if hasattr(block, "weight") else None


def _is_param(k: Expression) -> bool:
    return isinstance(k, NumericValue) and not k.is_indexed() and not k.is_variable_type() and k.is_fixed()


def _check_k(k: Expression, size: int, weights: np.ndarray | None = None) -> None:
    what = "the number of entries"
    if weights is not None:
        if weights.shape != (size,) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError(f"the weights must be {size} numbers of at least 0, one for each entry")
        size = math.floor(weights.sum() * (1 + ROUNDING))
        what = "the total weight"
    value = pyo.value(k, exception=False) if _is_param(k) else k
    if not isinstance(value, numbers.Real) or not 1 <= float(value) <= size or not float(value).is_integer():
        raise InputError(f"K must be a whole number from 1 to {size}, {what}; got {value}")


def indexed(losses: Component) -> dict[Hashable, Expression]:
    keyed = isinstance(losses, Mapping | pyo.Var | pyo.Expression | pyo.Param)
    return dict(losses.items() if keyed else enumerate(losses))


def _add_entries(
    block: Component, losses: Component, k: Expression, weights: ArrayLike | None
) -> dict[Hashable, Expression]:
    entries = indexed(losses)
    weights = None if weights is None else np.asarray(weights, float)
    _check_k(k, len(entries), weights)
    block.ENTRIES = pyo.Set(initialize=list(entries), doc="index of the losses")
    if weights is not None:
        block.weight = pyo.Param(
            block.ENTRIES, initialize=dict(zip(entries, weights.tolist())), doc="p: each loss counts so often"
        )
    return entries


def sum_largest(
    losses: Iterable[Expression] | Mapping[Hashable, Expression],
    k: Expression,
    *,
    at_most: Expression = None,
    floor: Component = None,
    weights: ArrayLike | None = None,
) -> SumLargest:
    """The sum of the K largest losses as a block (Dong et al., Lemma 2): K s + Σ u, with s + u_n ≥ l_n and u ≥ 0.

    `total` is at least that sum, and equals it once pushed down. So minimise it (Eq. 14), or bound it from above
    (Eq. 16). Maximised or bounded from below, it means nothing.

    Args:
        losses: A sequence of expressions, a dict, or an indexed Var or Expression.
        k: A number, or a Param that you can set later.
        at_most: An upper bound on `total`.
        floor: Indexed like the losses. Loss n is then the larger of `losses[n]` and `floor[n]`.
        weights: With weights p, loss n counts as p_n losses, and `total` = K s + Σ p u.

    Returns:
        The block, to add to a model.
    """
    block = SumLargest(concrete=True, doc="Lemma 2: the sum of the K largest losses")
    entries = _add_entries(block, losses, k, weights)
    if _is_param(k):
        block.k = pyo.Expression(expr=k, doc="K: how many losses count")
    else:
        k = int(k)
        block.k = pyo.Param(initialize=k, doc="K: how many losses count")
    block.loss = pyo.Expression(block.ENTRIES, initialize=entries, doc="l: the losses")
    block.s = pyo.Var(doc="threshold: at the optimum, the K-th largest loss")
    block.u = pyo.Var(block.ENTRIES, domain=pyo.NonNegativeReals, doc="excess of each loss over s")

    @block.Constraint(block.ENTRIES, doc="s + u_n >= l_n")
    def cover(b: Component, *n: object) -> Row:
        return b.s + b.u[n] - b.loss[n] >= 0

    if floor is not None:
        block.floor = pyo.Expression(block.ENTRIES, initialize=indexed(floor), doc="a lower bound on each loss")

        @block.Constraint(block.ENTRIES, doc="s + u_n >= floor_n")
        def cover_floor(b: Component, *n: object) -> Row:
            return b.s + b.u[n] - b.floor[n] >= 0

    excess = pyo.quicksum(block.u.values() if weights is None else (block.weight[n] * block.u[n] for n in entries))
    block.total = pyo.Expression(expr=k * block.s + excess, doc="K s + sum of u")
    if at_most is not None:
        block.cap = pyo.Constraint(expr=block.total <= at_most, doc="Eq. 16: the K largest sum to at most alpha")
    return forget_rules(block)


def count_subsets(size: int, k: int) -> int:
    """C(N, K), if Eq. 10 is within the limits."""
    count = math.comb(size, k)
    advice = _INSTEAD
    require("MKM_MAX_SUBSETS", count, f"Eq. 10 needs C({size}, {k}) = {{}} rows", advice)
    require("MKM_MAX_NONZEROS", count * k, "Eq. 10 needs {} coefficients", advice)
    return count


def _fillings(weights: np.ndarray, k: float) -> Iterator[dict[int, float]]:
    """Each way to make up a weight of K from whole entries and a part of one more."""
    stack: list[tuple[dict[int, float], float]] = [({}, k)]
    while stack:
        taken, left = stack.pop()
        for n in np.flatnonzero(weights).tolist():
            if n not in taken and weights[n] >= left * (1 - ROUNDING):
                yield taken | {n: left}
            elif n > max(taken, default=-1):
                stack.append((taken | {n: float(weights[n])}, left - weights[n]))


def _weighted_subsets(weights: np.ndarray, k: int) -> list[dict[int, float]]:
    found: dict[frozenset[tuple[int, float]], dict[int, float]] = {}
    for count, filling in enumerate(_fillings(weights, k), 1):
        require("MKM_MAX_SUBSETS", count, "Eq. 10 with these weights needs at least {} rows", _INSTEAD)
        found[frozenset(filling.items())] = filling
    return list(found.values())


def subset_sums(losses: Iterable[Expression], k: Expression, weights: ArrayLike | None = None) -> Component:
    """Eq. 10 as a block: `total` is at least the sum of every K of the losses, in C(N, K) rows."""
    block = pyo.Block(concrete=True, doc="Eq. 10: the largest sum of K losses")
    entries = _add_entries(block, losses, k, weights)
    if _is_param(k) and not k.is_constant():
        raise InputError("K decides which rows Eq. 10 has, so it cannot be mutable here; use sum_largest")
    k = int(pyo.value(k))
    if weights is None:
        count_subsets(len(entries), k)
        subsets = [dict.fromkeys(subset, 1.0) for subset in itertools.combinations(range(len(entries)), k)]
    else:
        subsets = _weighted_subsets(np.asarray(weights, float), k)
    keys = list(entries)
    block.loss = pyo.Expression(block.ENTRIES, initialize=entries, doc="l: the losses")
    block.beta = pyo.Var(block.ENTRIES, doc="upper bound on each loss")
    block.total = pyo.Var(doc="upper bound on every sum of K losses")
    block.cover = pyo.Constraint(block.ENTRIES, rule=lambda b, n: b.beta[n] - b.loss[n] >= 0, doc="beta_n >= l_n")

    @block.Constraint(range(len(subsets)), doc="one row for each subset of K entries")
    def subset(b: Component, index: int) -> Row:
        return pyo.quicksum(share * b.beta[keys[n]] for n, share in subsets[index].items()) - b.total <= 0

    return forget_rules(block)


def assign_largest(block: Component, losses: np.ndarray, k: int) -> None:
    """The optimal values of a `sum_largest` or `subset_sums` block for these losses."""
    weights = weights_of(block)
    order = np.argsort(-losses, kind="stable")
    reached = np.cumsum(np.ones(len(losses)) if weights is None else weights[order])
    threshold = losses[order[np.searchsorted(reached, k * (1 - ROUNDING))]]
    excess = np.maximum(losses - threshold, 0)
    if hasattr(block, "beta"):
        assign(block.beta, losses)
        assign(block.total, k * threshold + (excess.sum() if weights is None else weights @ excess))
    else:
        assign(block.s, threshold)
        assign(block.u, excess)
