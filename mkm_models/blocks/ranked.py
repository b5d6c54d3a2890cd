"""The sum of a range of ranked losses (Hu et al., JMLR 23, 2022): the K largest, without the M largest."""

import numbers
from collections.abc import Hashable, Iterable, Mapping

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike
from pyomo.core.base.block import ScalarBlock

from ..errors import InputError
from .aliases import Component, Expression
from .largest import assign_largest, indexed, sum_largest
from .params import mutable_for_each
from .rules import forget_rules
from .variables import assign, values


class RankedRange(ScalarBlock):
    """The block that `ranked_range` returns. It has its own class so that the verifier can find it in any model."""


def _default_big(entries: dict[Hashable, Expression]) -> np.ndarray:
    from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr

    ends = np.array([compute_bounds_on_expr(loss) for loss in entries.values()], float)
    if not np.isfinite(ends).all():
        raise InputError("`ranked_range` needs `big`, or bounds on all variables of the losses, to derive it from")
    return ends[:, 1] - ends[:, 0].min()


def ranked_range(
    losses: Iterable[Expression] | Mapping[Hashable, Expression],
    k: int,
    skip: int,
    *,
    big: ArrayLike | None = None,
    at_most: Expression = None,
) -> RankedRange:
    """A block whose `total` is the sum of the losses ranked `skip` + 1 to `k`, once it is pushed down.

    total = Θ_{K - M}(l - big · z),   Σ z ≤ M,   z binary

    Args:
        losses: Expressions, as for `sum_largest`.
        k: The rank of the last loss that counts.
        skip: M, how many of the largest losses are left out.
        big: For all losses or for each, at least its distance above the K-th largest at an optimum. If it is too
            small, `total` is too large. By default it comes from the bounds of the variables.
        at_most: An upper bound on `total`.

    Returns:
        The block, to add to a model. `z[n]` is 1 for a loss that is left out.
    """
    entries = indexed(losses)
    if not all(isinstance(count, numbers.Integral) for count in (k, skip)) or not 0 <= skip < k <= len(entries):
        raise InputError(f"`ranked_range` needs whole numbers with 0 <= skip < K <= {len(entries)}; got {skip} and {k}")
    drops = _default_big(entries) if big is None else np.asarray(big, float)
    if drops.shape not in ((), (len(entries),)) or not (np.isfinite(drops) & (drops >= 0)).all():
        raise InputError("`big` must be a finite number of at least 0, or one for each loss")
    block = RankedRange(concrete=True, doc="the sum of the losses ranked M + 1 to K")
    block.ENTRIES = pyo.Set(initialize=list(entries), doc="index of the losses")
    block.skip = pyo.Param(initialize=int(skip), doc="M: how many losses are left out")
    block.big = mutable_for_each(block.ENTRIES, np.broadcast_to(drops, len(entries)), "takes a loss out of the count")
    block.loss = pyo.Expression(block.ENTRIES, initialize=entries, doc="l: the losses")
    block.z = pyo.Var(block.ENTRIES, domain=pyo.Binary, doc="1 if the loss is left out")
    block.few = pyo.Constraint(expr=pyo.quicksum(block.z.values()) <= block.skip, doc="at most M are left out")
    lowered = {n: block.loss[n] - block.big[n] * block.z[n] for n in entries}
    block.largest = sum_largest(lowered, int(k - skip), at_most=at_most)
    block.total = pyo.Expression(expr=block.largest.total, doc="the sum of the ranked range")
    return forget_rules(block)


def assign_ranked(block: Component, losses: np.ndarray) -> None:
    """The optimal values of a `ranked_range` block for these losses."""
    left_out = np.argsort(np.argsort(-losses, kind="stable")) < block.skip.value
    assign(block.z, left_out)
    assign_largest(block.largest, losses - values(block.big) * left_out, block.largest.k.value)
