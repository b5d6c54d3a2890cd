"""The way from a file's columns to a model's features, kept so that new data takes the same way."""

import warnings
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from ..errors import InputError
from ..limits import require
from ..text import listing
from .formats.numerals import is_missing
from .formats.table import Table, composed

SCALINGS = ("none", "minmax", "standard")


def _folded(name: str) -> str:
    return composed(name).casefold()


@dataclass(frozen=True)
class Transform:
    """Pick `columns` from a file with the `layout` of the training file, expand `levels`, then `fill` and scale."""

    layout: list[str]
    columns: list[str]
    label: str | None = None
    named: bool = False
    libsvm: bool = False
    levels: dict[str, list[str]] = field(default_factory=dict)
    missing: str = "refuse"
    picked: bool = False  # the classes were picked from among more
    fill: list[float] | None = None
    scaling: str = "none"
    offset: list[float] | None = None
    scale: list[float] | None = None
    unlabelled: str | None = None  # the label that marks an unlabelled row

    def __post_init__(self) -> None:
        """A stored transform is tested here, so that damage shows when it is loaded."""
        are_names = all(isinstance(name, str) for name in [*self.layout, *self.features])
        if not are_names or not set(self.columns) <= set(self.layout):
            raise ValueError("the columns are not names from the layout")
        for values in (self.fill, self.offset, self.scale):
            if values is not None and not np.isfinite(np.array(values, float).reshape(len(self.features))).all():
                raise ValueError("a number for filling or scaling is missing or not finite")
        scaled = self.offset is not None
        if scaled != (self.scale is not None) or scaled != (self.scaling != "none") or min(self.scale or [1]) <= 0:
            raise ValueError("the scaling lacks its offsets or its positive scales")

    @property
    def features(self) -> list[str]:
        return [
            name + suffix
            for name in self.columns
            for suffix in ([f"={level}" for level in self.levels[name]] if name in self.levels else [""])
        ]

    def to_dict(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if name != "unlabelled" or value is not None}

    def fitted(self, raw: np.ndarray, scaling: str | None = None, weights: np.ndarray | None = None) -> "Transform":
        """With the means for filling gaps taken from `raw`, and the scaling too if one is named."""
        result = self
        if self.missing == "impute":
            with warnings.catch_warnings(action="ignore"):  # a column may be all gaps
                result = replace(result, fill=np.nan_to_num(np.nanmean(raw, axis=0)).tolist())
        if scaling is None:
            return result
        if scaling not in SCALINGS:
            raise InputError(f"unknown scaling {scaling!r}; choose from {', '.join(SCALINGS)}")
        result = replace(result, scaling="none", offset=None, scale=None)
        if scaling == "none":
            return result
        x = result.apply(raw)
        if weights is not None and weights.any():  # a row counts as often as its weight says
            x = x[weights > 0]
            weights = weights[weights > 0]
        else:
            weights = None
        low = x.min(axis=0)
        high = x.max(axis=0)
        if scaling == "minmax":
            offset = low / 2 + high / 2
            scale = high / 2 - low / 2
        else:
            offset = np.average(x, 0, weights)
            scale = np.sqrt(np.average((x - offset) ** 2, 0, weights))
        scale = np.where((high > low) & (scale > 0), scale, 1)
        return replace(result, scaling=scaling, offset=offset.tolist(), scale=scale.tolist())

    def apply(self, raw: np.ndarray) -> np.ndarray:
        x = raw if self.fill is None else np.where(np.isnan(raw), self.fill, raw)
        return x if self.offset is None or self.scale is None else (x - self.offset) / self.scale

    def locate(self, table: Table) -> dict[str, int | None]:
        """Where each of our columns, and the label if it is there, stands in another table."""
        if table.libsvm:
            return self._by_index(table)
        if table.named and self.named:
            exact = {name: at for at, name in enumerate(table.names)}
            folded = {_folded(name): at for name, at in exact.items()}
            found = {name: exact.get(name, folded.get(_folded(name))) for name in self.layout}
            absent = [name for name in self.columns if found[name] is None]
            if absent:
                raise InputError(f"it lacks the training data's columns {listing(map(repr, absent))}")
            return found
        unlabelled = [name for name in self.layout if name != self.label]
        options = [self.layout, unlabelled, self.columns]
        if len(table.names) == len(self.columns) and isinstance(table.columns[0], np.ndarray):
            options.reverse()
        for names in options:
            if len(names) == len(table.names):
                return {name: at for at, name in enumerate(names)}
        raise InputError(f"it has {len(table.names)} columns, but the training data has {len(unlabelled)} and a label")

    def _by_index(self, table: Table) -> dict[str, int | None]:
        """A LIBSVM file leaves out zeros, so it may be narrower or wider than the training file."""
        names = [name for name in self.layout if name != self.label]
        theirs = int(table.names[0])  # the first index
        width = len(table.names) - 1
        ours = int(names[0]) if self.libsvm else theirs
        shift = theirs - ours
        if shift and width == len(names):
            table.warnings.append(f"indices were taken to count from {theirs}, but from {ours} in the training file")
            shift = 0
        if shift < 0:
            table.warnings.append("feature 0 was ignored, since the training data has none")
        if width + shift > len(names):
            table.warnings.append(f"features beyond the training data's {len(names)} were ignored")
        found: dict[str, int | None] = {
            n: at - shift if 0 <= at - shift < width else None for at, n in enumerate(names)
        }
        return found | ({self.label: width} if self.label else {})

    def encode(self, table: Table, places: dict[str, int | None]) -> np.ndarray:
        """The unscaled features, with NaN for the gaps."""
        require("MKM_MAX_CELLS", len(table) * len(self.features), "the features would have {} cells", "Drop a column")
        parts = []
        for name in self.columns:
            at = places[name]
            if at is None:
                parts.append(np.zeros((len(table), len(self.levels.get(name, [0])))))
            elif name in self.levels:
                parts.append(self._one_hot(table, at, self.levels[name]))
            else:
                parts.append(self._finite(table, at)[:, None])
        return np.hstack(parts)

    def _finite(self, table: Table, at: int) -> np.ndarray:
        values = table.numbers(at, strays_are_gaps=self.missing != "refuse")
        if np.isinf(values).any():
            raise InputError(f"{table.place(int(np.isinf(values).argmax()), at)}: the value is infinite")
        return values

    @staticmethod
    def _one_hot(table: Table, at: int, levels: list[str]) -> np.ndarray:
        levels = [composed(level) for level in levels]  # an earlier release stored them as written
        known = set(levels)
        cells = np.array([cell if cell in known else cell.casefold() for cell in table.cells(at)], dtype=object)
        gaps = np.array([cell not in known and is_missing(cell) for cell in cells])
        part = (cells[:, None] == np.array(levels, dtype=object)).astype(float)
        new = sorted(set(cells[~gaps]) - known)
        if new:
            table.warnings.append(f"{table.title(at)} has values that the training data lacks: {listing(new)}")
        part[gaps] = np.nan
        return part
