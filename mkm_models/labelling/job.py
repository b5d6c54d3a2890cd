"""The steps of `mkm label`, within one time limit."""

import contextlib
import gc
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..clock import Clock
from ..data.dataset import generator
from ..data.formats.table import hinting
from ..data.opening import naming, open_table
from ..errors import InputError
from ..estimators import AutoS3VMClassifier
from .features import features_of
from .given import Filling, Given, given_labels
from .output import writer_for

WRITING_SHARE = 0.5  # of the time that reading took, which is kept back for writing
LEAST_SHARE = 0.2  # of the time limit, which learning gets however long the reading took


@dataclass(frozen=True)
class Labelled:
    """A finished job. `content` is the new file, which is not yet written."""

    given: Given
    filling: Filling
    kernels: dict[str, float]  # the shares of the vote, the largest first
    warnings: list[str]
    content: bytes

    @property
    def labels(self) -> list[str]:
        """Those that were filled in."""
        return [self.given.classes[place] for place in self.filling.places]


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Python would search a large table's rows for cycles again and again, which doubles the time of reading it."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_without_collection()
def label_file(
    source: str,
    output: str,
    *,
    label: str | None,
    drop: Sequence[str],
    unlabelled_as: str | None,
    header: bool | None,
    decimal: str | None,
    encoding: str | None,
    sheet: str | None,
    time_limit: float | None,
    seed: int,
    say: Callable[[str], None],
    forewarn: Callable[[str], None],
) -> Labelled:
    """`say` hears each stage. `forewarn` hears, before the learning starts, what a file called `output` cannot keep."""
    generator(seed)
    if time_limit is not None and not time_limit >= 0:
        raise InputError(f"the time limit must be at least 0 seconds; got {time_limit}")
    clock = Clock(time_limit)
    say("reading the table")
    with naming(source):
        table = open_table(source, header, decimal, encoding, sheet)
        with hinting(table.hint):
            given = given_labels(table, label, unlabelled_as)
            x = features_of(given, drop)
        writer = writer_for(given, source, output)
    for loss in writer.losses:
        forewarn(loss)

    seconds = max(LEAST_SHARE * (time_limit or 0), clock.remaining - WRITING_SHARE * clock.elapsed)
    learner = AutoS3VMClassifier(
        scale=False, time_limit=seconds if np.isfinite(seconds) else None, verbose=say, random_state=seed
    )
    with warnings.catch_warnings(record=True, action="always") as caught:
        learner.fit(x, given.places)
    cautions = [str(each.message) for each in caught or () if issubclass(each.category, UserWarning)]

    say("writing the labels")
    blank = given.blank_rows
    labelled = len(table) - len(blank)
    surest = (labelled + 1) / (labelled + 2)  # Laplace's rule: the most that so few labels can show
    confidence = np.minimum(learner.label_distributions_[blank].max(axis=1), surest)
    filling = Filling(blank, learner.transduction_[blank].tolist(), confidence.tolist())
    votes = sorted(learner.kernels_.items(), key=lambda pair: -pair[1])
    kernels = {name: vote for name, vote in votes if vote}
    return Labelled(given, filling, kernels, [*table.warnings, *cautions], writer.content(filling))
