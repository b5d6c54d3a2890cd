"""The balance, which keeps the chosen classes near the proportion of the given labels."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...core.problem import SLACK, Point
from ...errors import InputError
from ...methods.label_rules import Count
from ...spelling import option
from ..common.knowledge import COUNT_ROOM, ChoosingLabels, amount

SUGGESTED_BALANCE = "10%"
SHOWN_STEP = 1e-4  # a balance in a message is rounded up to a multiple of this


@dataclass(frozen=True, eq=False, repr=False)
class Balanced(ChoosingLabels):
    """A problem with labelled and unlabelled rows, and the field `balance`. A subclass must call `_settle_balance`.

    A number limits the sum of the chosen labels. With `mean`, the mean of f over the unlabelled points is held instead.
    """

    if TYPE_CHECKING:

        @property
        def balance(self) -> float | str | None: ...

    def _settle_balance(self) -> None:
        if self.balance is None or self.holds_mean:
            return
        self._set("balance", amount(self.balance, self._unlabelled_total))
        least = self._least_balance()
        if self.data.sample_weight is None and least > self.limit + 2 * COUNT_ROOM:
            shown = math.ceil((least - COUNT_ROOM) / SHOWN_STEP) * SHOWN_STEP
            raise InputError(
                f"no labelling meets a balance of {self.balance:g}: the unlabelled labels must sum to within that of "
                f"{self.expected_sum:.4g}. The smallest balance that works is {shown:g}."
            )

    @cached_property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.data.y)

    @cached_property
    def y(self) -> np.ndarray:
        """The labels of the labelled points."""
        return self.data.y[self.labelled]

    @property
    def _unlabelled_total(self) -> float:
        return float(self.multiplicity[self.unlabelled].sum())

    @property
    def mean_label(self) -> float:
        return float(np.average(self.y, weights=self.multiplicity[self.labelled]))

    @property
    def expected_sum(self) -> float:
        return self._unlabelled_total * self.mean_label

    @property
    def holds_mean(self) -> bool:
        """Whether the mean of f over the unlabelled points must be `mean_label`, which fixes the bias."""
        return self.balance == "mean"

    @cached_property
    def mean_shares(self) -> np.ndarray:
        """Each point's share in a mean over the unlabelled ones."""
        return self.multiplicity * (self.data.y == 0) / self._unlabelled_total

    @property
    def limit(self) -> float:
        """ℓ, by which the chosen labels' sum may miss `expected_sum`."""
        return math.inf if self.balance is None or self.holds_mean else float(self.balance)

    def _least_balance(self) -> float:
        count = len(self.unlabelled)
        return float(np.abs(2 * np.arange(count + 1) - count - self.expected_sum).min())

    def _own_counts(self) -> list[Count]:
        middle = (self._unlabelled_total + self.expected_sum) / 2
        half = self.limit / 2 + COUNT_ROOM
        sizes = self.multiplicity * (self.data.y == 0)
        return [Count("balance", sizes, middle - half, middle + half)] if math.isfinite(half) else []

    @property
    def by_sign(self) -> bool:
        """Whether every labelling is allowed, so that each point can take the sign of its f."""
        return not self.ties and not self.rules.binding

    @property
    def by_rank(self) -> bool:
        """Whether the best labels for any f are in its order: +1 above some value, and -1 below."""
        weights = self.row_weights[self.unlabelled]
        return not self.ties and self.rules.plain_range is not None and bool((weights == weights[0]).all())

    def best_labels(self, f: np.ndarray) -> np.ndarray:
        """Good labels for the unlabelled points' values `f`, a column for each candidate if there are several.

        They are the best if `by_sign` or `by_rank` holds.
        """
        scores = np.zeros((len(self.data), *f.shape[1:]))
        scores[self.unlabelled] = (f.T * self.row_weights[self.unlabelled]).T
        return self.rules.near(scores)[self.unlabelled]

    def knowledge(self) -> list[str]:
        return super().knowledge() + ["balance"] * self.holds_mean

    def infeasibility(self, point: Point) -> str | None:
        if point.labels is None or not np.array_equal(np.abs(point.labels), np.ones(len(self.unlabelled))):
            return "an unlabelled point has no label of -1 or +1"
        if self.holds_mean:
            mean = float(self.mean_shares @ self.scores(point.weights)) + point.bias
            if abs(mean - self.mean_label) > SLACK:
                return f"balance: the mean of f is {mean:.6g}, not {self.mean_label:.6g}"
        return self.broken_rule(self.all_labels(point.labels))

    def _tighter_balances(self) -> str:
        """The options that would keep both classes in use, as the start of a list."""
        suggested = math.floor(amount(SUGGESTED_BALANCE, self._unlabelled_total))
        tight = max(math.ceil(self._least_balance()), suggested)
        if self.holds_mean or tight >= self.limit:
            return ""
        return f"{option('balance', tight)}, {option('balance', 'mean')}, {option('positives')}, or "
