"""The rows that a relaxation does not need."""

from ...standard import Form
from ..inequality import sides_of
from ..work import UndecidedError, Work
from .region import Region


def redundancy(form: Form, work: Work) -> dict[str, bool | None]:
    """For each row of the relaxation, whether the rows that are kept imply it; None if that is not known.

    A redundant row is taken out before the next is tested, so all of them can go together. The last rows are tested
    first: of two that say the same, the earlier stays.
    """
    region = Region(form, work)
    rows = region.form.rows
    found: dict[str, bool | None] = {row.name: None for row in rows}
    try:
        if region.inner_point(work) is None:
            return found
    except UndecidedError:
        return found
    for row in reversed(range(len(rows))):
        if work.clock.expired:
            break
        work.say(f"looking for redundant rows: {len(rows) - row:,} of {len(rows):,}")
        region.use_row(row, False)
        try:
            is_redundant = all(region.violator(side, work) is None for side in sides_of(region.form, row))
        except UndecidedError:
            is_redundant = None
        found[rows[row].name] = is_redundant
        region.use_row(row, not is_redundant)
    return found
