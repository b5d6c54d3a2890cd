"""SCS, a first-order conic solver."""

from typing import NamedTuple

import numpy as np
import scs
from scipy import sparse

from ...clock import Clock
from ...standard import Form
from ..base import Options, Outcome, Settings, Stop, bad_option, finite, typed
from ..conic import Conic

_STOPS = {
    scs.SOLVED: Stop.CONVERGED,
    scs.SOLVED_INACCURATE: Stop.LIMIT,
    scs.UNBOUNDED: Stop.INFEASIBLE_OR_UNBOUNDED,
    scs.INFEASIBLE: Stop.INFEASIBLE,
    scs.SIGINT: Stop.LIMIT,
}
ACCURACY = 1e-8
SEMIDEFINITE_ACCURACY = 2e-7
LEAST_SECONDS = 1e-3  # a limit of 0 would mean none


class _Iterate(NamedTuple):
    """The point, the multipliers and the slacks of a conic program, unscaled."""

    conic: Conic
    x: np.ndarray
    y: np.ndarray
    s: np.ndarray


def _resumed(conic: Conic, last: _Iterate, weights: np.ndarray) -> dict[str, np.ndarray]:
    """The last iterate, with no multiplier on a new row."""
    if len(last.x) != conic.form.size:
        return {}
    place = {key: at for at, key in enumerate(last.conic.row_keys())}
    where = np.array([place.get(key, -1) for key in conic.row_keys()])
    is_old = where >= 0
    y = np.where(is_old, last.y[where], 0)
    s = np.where(is_old, last.s[where], np.maximum(conic.b - conic.a @ last.x, 0))
    return {"x": last.x, "y": y / weights, "s": s * weights}


def _check_options(options: Options) -> None:
    """SCS does not say which setting it dislikes, so try each on a problem of one row."""
    for key, value in options.items():
        try:
            data = {"A": sparse.identity(1, format="csc"), "b": np.ones(1), "c": np.zeros(1)}
            scs.SCS(data, {"l": 1}, **{key: value, "verbose": False})
        except (TypeError, ValueError):
            raise bad_option("scs", key, value) from None


def solve(form: Form, settings: Settings, clock: Clock) -> Outcome:
    conic = Conic(form, by_columns=False)
    accuracy = SEMIDEFINITE_ACCURACY if form.cones else ACCURACY
    ours = {
        "verbose": settings.log,
        "eps_abs": accuracy,
        "eps_rel": accuracy,
        "max_iters": 500_000,
        "time_limit_secs": finite(max(clock.remaining, LEAST_SECONDS)),
        "normalize": settings.scaling is None,
        "adaptive_scale": settings.scaling is None,
    }
    options = {key: typed(value) for key, value in settings.merged("scs", ours).items()}
    _check_options({key: options[key] for key in settings.options})
    weights = np.ones(len(conic.b)) if settings.scaling is None else conic.spread(settings.scaling)
    data = {"P": conic.p, "A": conic.a.multiply(weights[:, None]).tocsc(), "b": weights * conic.b, "c": conic.q}
    cones = {"z": conic.zero, "l": conic.nonnegative, "q": conic.second_order, "s": [c.size for c in form.cones]}
    if not len(conic.b):  # SCS needs a row
        data["A"] = sparse.csc_matrix((1, form.size))
        data["b"] = np.ones(1)
        cones["l"] = 1
    start = _resumed(conic, settings.resume, weights) if isinstance(settings.resume, _Iterate) else {}
    found = scs.SCS(data, cones, **options).solve(**start)
    iterate = _Iterate(conic, found["x"], found["y"] * weights, found["s"] / weights)
    info = found["info"]
    if info["status_val"] == scs.SIGINT:  # SCS takes Ctrl-C for itself
        clock.interrupt()
    outcome = Outcome(_STOPS.get(info["status_val"], Stop.LIMIT if clock.expired else Stop.TROUBLE), info["status"])
    if np.isfinite(iterate.x).all() and np.isfinite(iterate.y).all():
        outcome.x = iterate.x
        outcome.state = iterate
        outcome.duals, outcome.cone_duals = conic.duals(iterate.x, iterate.y)
    if outcome.stop is Stop.CONVERGED:
        outcome.bound = form.sense * info["dobj"] + form.constant
    return outcome
