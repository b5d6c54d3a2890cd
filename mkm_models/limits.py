"""The gap of a proof, and the size limits, which are checked before memory is spent and can each be overridden."""

import contextlib
import os
from collections.abc import Iterator

from .errors import InputError, LimitError

DEFAULT_GAP = 1e-4  # within which an answer counts as optimal
EPSILON = 2.0**-52  # the relative error of two roundings of a double
TINY = 1e-200  # keeps a divisor from being 0
LARGEST_WEIGHT = 1e12  # of C, M and a row; beyond it a double cannot hold both terms of an objective
ROUNDING = 1e-12  # relative; two numbers that one formula gave, by different routes, are the same if this close
DEFAULTS = {
    "MKM_MAX_BYTES": 300_000_000,  # a file, once unpacked
    "MKM_MAX_CELLS": 150_000_000,  # a dense array: rows x features, or N x N
    "MKM_MAX_NONZEROS": 30_000_000,  # coefficients in a Pyomo model
    "MKM_MAX_SUBSETS": 200_000,  # the C(N, K) rows of Eq. 10
    "MKM_MAX_TRIANGLES": 2_500_000,  # the 4 C(N, 3) rows of L1 and L2
    "MKM_MAX_CERTIFICATE": 500_000_000,  # bytes of a certificate, compressed
    "MKM_MAX_PSD": 600,  # points in a semidefinite relaxation
    "MKM_MAX_HULL_VARIABLES": 500,  # on which a hull is taken
    "MKM_MAX_HULL_POINTS": 20_000,  # that a hull lists
    "MKM_MAX_HULL_DIMENSION": 20,  # of a hull whose facets are listed
    "MKM_MAX_FACETS": 20_000,  # of a hull or a projection, at any step on the way
    "MKM_MAX_STUDIED_ROWS": 50_000,  # of a model for audit, tighten and strength, which solve once a row
}


def limit(name: str) -> int:
    """The limit in force."""
    text = os.environ.get(name)
    if not text:
        return DEFAULTS[name]
    try:
        return int(float(text))
    except (ValueError, OverflowError):
        raise InputError(f"{name} must be a finite number, not {text!r}") from None


def require(name: str, amount: int, what: str, advice: str = "") -> None:
    """Refuse `amount` if it is past the limit. `what` has a `{}` where the amount goes."""
    if amount > limit(name):
        shown = f"{amount:,}" if amount < 10**15 else f"about 10^{int(amount.bit_length() * 0.30103)}"
        way_out = f"{advice}, or raise" if advice else "Raise"
        raise LimitError(
            f"{what.replace('{}', shown)}; the limit is {limit(name):,}. {way_out} the environment variable {name}."
        )


def require_square_matrix(rows: int) -> None:
    require("MKM_MAX_CELLS", rows**2, f"a search on {rows:,} rows needs a matrix of {{}} cells", "Use fewer rows")


def require_coefficients(count: int) -> None:
    require("MKM_MAX_NONZEROS", count, "the model would have {} coefficients", "Use fewer rows")


@contextlib.contextmanager
def within_memory() -> Iterator[None]:
    """The limits are estimates, and a machine may have less room than they allow."""
    try:
        yield
    except MemoryError as error:
        raise LimitError(f"there is not enough memory for this ({error or 'it ran out'}). Use fewer rows.") from None
