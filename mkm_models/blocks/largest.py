"""The sum of the K largest entries, Θ_K: compactly by Lemma 2, and by Eq. 10's subsets."""

import itertools
import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import pyomo.environ as pyo
from pyomo.core.base.block import ScalarBlock
from pyomo.core.expr.numvalue import NumericValue

from ..errors import InputError
from ..limits import require
from .rules import forget_rules


class SumLargest(ScalarBlock):
    """The block that `sum_largest` returns. It has its own class so that the verifier can find it in any model."""

    def check_k(self) -> None:
        """A mutable K can have been set to anything since the block was made."""
        _check_k(self.k, len(self.ENTRIES))


def _is_param(k: Any) -> bool:
    return isinstance(k, NumericValue) and not k.is_indexed() and not k.is_variable_type() and k.is_fixed()


def _check_k(k: Any, size: int) -> None:
    value: Any = pyo.value(k, exception=False) if _is_param(k) else k
    if not isinstance(value, numbers.Real) or not 1 <= float(value) <= size or not float(value).is_integer():
        raise InputError(f"K must be a whole number from 1 to {size}, the number of entries; got {value}")


def _indexed(losses: Any, k: Any) -> dict[Any, Any]:
    keyed = isinstance(losses, Mapping | pyo.Var | pyo.Expression | pyo.Param)
    entries = dict(losses.items() if keyed else enumerate(losses))
    _check_k(k, len(entries))
    return entries


def sum_largest(
    losses: Iterable[Any] | Mapping[Any, Any], k: Any, *, at_most: Any = None, floor: Any = None
) -> SumLargest:
    """Lemma 2 of Dong et al. as a block: `total` = K s + Σ u, with s + u_n ≥ l_n and u ≥ 0.

    `total` is at least Θ_K(l), and equals it once pushed down. So minimise it (Eq. 14), or bound it from above
    (Eq. 16, which `at_most` writes for you). Maximised or bounded from below, it means nothing.
    `losses` is a sequence of expressions, a dict, or an indexed Var or Expression. With `floor`, indexed alike,
    loss n is the larger of `losses[n]` and `floor[n]`. `k` is a number, or a Param that you can set later.
    """
    entries = _indexed(losses, k)
    block = SumLargest(concrete=True, doc="Lemma 2: the sum of the K largest losses")
    block.ENTRIES = pyo.Set(initialize=list(entries), doc="index of the losses")
    if _is_param(k):
        block.k = pyo.Expression(expr=k, doc="K: how many losses count")
    else:
        k = int(k)
        block.k = pyo.Param(initialize=k, doc="K: how many losses count")
    block.loss = pyo.Expression(block.ENTRIES, initialize=entries, doc="l: the losses")
    block.s = pyo.Var(doc="threshold: at the optimum, the K-th largest loss")
    block.u = pyo.Var(block.ENTRIES, domain=pyo.NonNegativeReals, doc="excess of each loss over s")

    @block.Constraint(block.ENTRIES, doc="s + u_n >= l_n")
    def cover(b: Any, *n: Any) -> Any:
        return b.s + b.u[n] - b.loss[n] >= 0

    if floor is not None:
        block.floor = pyo.Expression(block.ENTRIES, initialize=_indexed(floor, k), doc="a lower bound on each loss")

        @block.Constraint(block.ENTRIES, doc="s + u_n >= floor_n")
        def cover_floor(b: Any, *n: Any) -> Any:
            return b.s + b.u[n] - b.floor[n] >= 0

    block.total = pyo.Expression(expr=k * block.s + pyo.quicksum(block.u.values()), doc="K s + sum of u")
    if at_most is not None:
        block.cap = pyo.Constraint(expr=block.total <= at_most, doc="Eq. 16: the K largest sum to at most alpha")
    return forget_rules(block)


def count_subsets(size: int, k: int) -> int:
    """C(N, K), if Eq. 10 is within the limits."""
    count, advice = math.comb(size, k), "Use the `paper` formulation, which Lemma 2 makes equivalent"
    require("MKM_MAX_SUBSETS", count, f"Eq. 10 needs C({size}, {k}) = {{}} rows", advice)
    require("MKM_MAX_NONZEROS", count * k, "Eq. 10 needs {} coefficients", advice)
    return count


def subset_sums(losses: Iterable[Any], k: Any) -> Any:
    """Eq. 10 as a block: `total` is at least the sum of every K of the losses, in C(N, K) rows."""
    entries = _indexed(losses, k)
    if _is_param(k) and not k.is_constant():
        raise InputError("K decides which rows Eq. 10 has, so it cannot be mutable here; use sum_largest")
    k = int(pyo.value(k))
    count = count_subsets(len(entries), k)
    subsets = list(itertools.combinations(entries, k))
    block = pyo.Block(concrete=True, doc="Eq. 10: the largest sum of K losses")
    block.ENTRIES = pyo.Set(initialize=list(entries), doc="index of the losses")
    block.loss = pyo.Expression(block.ENTRIES, initialize=entries, doc="l: the losses")
    block.beta = pyo.Var(block.ENTRIES, doc="upper bound on each loss")
    block.total = pyo.Var(doc="upper bound on every sum of K losses")
    block.cover = pyo.Constraint(block.ENTRIES, rule=lambda b, n: b.beta[n] - b.loss[n] >= 0, doc="beta_n >= l_n")

    @block.Constraint(range(count), doc="one row for each subset of K entries")
    def subset(b: Any, index: int) -> Any:
        return pyo.quicksum(b.beta[n] for n in subsets[index]) - b.total <= 0

    return forget_rules(block)
