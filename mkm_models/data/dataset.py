"""Points with labels for some or all of them, and the ways to split and scale them."""

import hashlib
import numbers
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypedDict, Unpack

import numpy as np

from ..errors import InputError
from ..spelling import option
from ..text import printable
from .rows import Rows, rows_like
from .transform import Transform

WIDELY = 200  # the ratio of two features' ranges from which scaling is advised


class _FileOptions(TypedDict, total=False):
    header: bool | None
    decimal: str | None
    encoding: str | None
    sheet: str | None


def generator(seed: int) -> np.random.Generator:
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise InputError(f"the seed must be a whole number of at least 0; got {seed}")
    return np.random.default_rng(seed)


def _sample(y: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` labelled rows in the classes' proportions, with both classes if there is room."""
    negative = np.flatnonzero(y < 0)
    positive = np.flatnonzero(y > 0)
    share = round(count * len(positive) / max(1, len(negative) + len(positive)))
    if count >= 2:
        share = min(max(share, 1), count - 1)
    share = min(max(share, count - len(negative)), len(positive))
    return np.concatenate([rng.permutation(negative)[: count - share], rng.permutation(positive)[:share]])


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Training rows, and optionally a test set. Make one with `read` or `from_arrays`.

    Attributes:
        raw: The features before filling and scaling. `x` has them afterwards.
        y: Each row's class as ±1, or 0 for an unlabelled row.
        truth: The same with the labels that were hidden, for scoring only.
        rows: Each row's place among the source's data rows, from 0.
        classes: The names of the classes -1 and +1.
        transform: The columns, their filling and their scaling.
        source_rows: How many data rows the source has.
        name: That of the source.
        notes: How the source was read.
        alerts: The warnings from reading it.
        test: The test set, if there is one.
        sample_weight: Each row's weight, if the rows have any.
    """

    raw: np.ndarray
    y: np.ndarray
    truth: np.ndarray
    rows: np.ndarray
    classes: tuple[str, str]
    transform: Transform
    source_rows: int
    name: str = "data"
    notes: tuple[str, ...] = ()
    alerts: tuple[str, ...] = ()
    test: "Dataset | None" = None
    sample_weight: np.ndarray | None = None  # of each row's loss

    @classmethod
    def of(cls, rows: Rows, classes: tuple[str, str], transform: Transform) -> "Dataset":
        return cls(truth=rows.y, classes=classes, transform=transform, **rows._asdict())

    @cached_property
    def x(self) -> np.ndarray:
        """The features, with gaps filled and scaled."""
        return self.transform.apply(self.raw)

    @property
    def features(self) -> list[str]:
        return self.transform.features

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        counts = f"{(self.y < 0).sum()} of {self.classes[0]!r}, {(self.y > 0).sum()} of {self.classes[1]!r}"
        extra = "" if self.y.all() else f", {(self.y == 0).sum()} unlabelled"
        tested = "" if self.test is None else f"; {len(self.test)} test rows"
        return f"{printable(self.name)}: {len(self)} rows ({counts}{extra}), {self.raw.shape[1]} features{tested}"

    @property
    def warnings(self) -> list[str]:
        found = [*self.alerts, *(() if self.test is None else self.test.alerts)]
        spread = np.ptp(self.x, axis=0)
        varying = np.flatnonzero(spread > 0)
        if len(varying) > 1 and spread.max() > WIDELY * spread[varying].min():
            wide = int(spread.argmax())
            narrow = int(varying[spread[varying].argmin()])
            found.append(
                f"the features differ widely in scale: {self.features[wide]!r} spans {spread[wide]:.3g} and "
                f"{self.features[narrow]!r} {spread[narrow]:.3g}. Consider {option('scale', 'standard')}."
            )
        return list(dict.fromkeys(found))

    @cached_property
    def digest(self) -> str:
        """A hash of the training rows as the models see them."""
        parts = (np.array(self.x.shape, "<i8"), self.x.astype("<f8") + 0.0, self.y.astype("<i8"))
        weights = b"" if self.sample_weight is None else (self.sample_weight.astype("<f8") + 0.0).tobytes()
        return hashlib.sha256(b"".join(part.tobytes() for part in parts) + weights).hexdigest()

    @property
    def _by_row(self) -> list[str]:
        return ["raw", "y", "truth", "rows", *([] if self.sample_weight is None else ["sample_weight"])]

    def take(self, chosen: np.ndarray | list[int] | slice) -> "Dataset":
        """Some rows, by index or mask, with the same transform and test set."""
        return replace(self, **{name: getattr(self, name)[chosen] for name in self._by_row})

    def _refit(self, scaling: str | None = None) -> "Dataset":
        transform = self.transform.fitted(self.raw, scaling, self.sample_weight)
        test = None if self.test is None else replace(self.test, transform=transform)
        return replace(self, transform=transform, test=test)

    def holding_out(self, chosen: np.ndarray | list[int] | slice) -> "Dataset":
        """With these rows as the test set. Filling and scaling are fitted again on the others."""
        held = np.zeros(len(self), bool)
        held[chosen] = True
        test = replace(self.take(held), test=None) if held.any() else None
        return replace(self.take(~held), test=test)._refit(self.transform.scaling)

    def scale(self, method: str) -> "Dataset":
        """Map each feature to [-1, 1] ("minmax") or to mean 0 and variance 1 ("standard"), by the training rows."""
        return self._refit(method)

    def split(self, test_size: float, seed: int = 0) -> "Dataset":
        """Hold out a stratified share of the labelled rows, or a count of them, as the test set."""
        labelled = int(np.count_nonzero(self.y))
        count = 0
        if 0 < test_size < 1:
            count = round(test_size * labelled)
        elif test_size > 1 and float(test_size).is_integer():
            count = int(test_size)
        if not 0 < count < labelled:
            raise InputError(
                f"{option('test_size')} must be a fraction between 0 and 1, or a count, that leaves some of the "
                f"{labelled} labelled rows on each side; got {test_size}"
            )
        return self.holding_out(_sample(self.y, count, generator(seed)))

    def hide_labels(self, labelled: int | None = None, unlabelled: int | None = None, seed: int = 0) -> "Dataset":
        """Keep `labelled` labels and hide `unlabelled` more. Other rows become the test set, unless there is one."""
        rng = generator(seed)
        known = int(np.count_nonzero(self.y))
        labelled = min(known, len(self) - (unlabelled or 0)) if labelled is None else labelled
        unlabelled = len(self) - labelled if unlabelled is None else unlabelled
        if not (0 <= labelled <= known and 0 <= unlabelled <= len(self) - labelled and labelled + unlabelled):
            raise InputError(
                f"cannot take {labelled} labelled and {unlabelled} unlabelled rows from {len(self)} rows, "
                f"of which {known} have labels"
            )
        shown = _sample(self.y, labelled, rng)
        others = rng.permutation(np.setdiff1d(np.arange(len(self)), shown))
        others = others[np.argsort(self.y[others] != 0, kind="stable")]  # rows that never had a label come first
        y = self.y.copy()
        y[others[:unlabelled]] = 0
        result = replace(self, y=y).holding_out(others[unlabelled:])
        return result if self.test is None else replace(result, test=self.test)._refit()

    def revealed(self) -> "Dataset":
        """With the labels that were hidden given back, and with them the rows that were held out at the same time."""
        parts = [self] if self.test is None or np.isin(self.test.rows, self.rows).any() else [self, self.test]
        order = np.argsort(np.concatenate([part.rows for part in parts]))
        joined = {name: np.concatenate([getattr(part, name) for part in parts])[order] for name in self._by_row}
        joined["y"] = joined["truth"]
        return replace(self, test=self.test if len(parts) == 1 else None, **joined)  # type: ignore[arg-type]

    def with_test(self, source: object, **options: Unpack[_FileOptions]) -> "Dataset":
        """With a test set from another file or frame, read as the training data was."""
        rows = rows_like(source, self.transform, self.classes, **options)
        return replace(self, test=Dataset.of(rows, self.classes, self.transform))
