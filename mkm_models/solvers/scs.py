"""SCS, a first-order conic solver."""

from typing import Any

import numpy as np
import scs
from scipy import sparse

from ..clock import Clock
from ..standard import Form
from .base import Outcome, Settings, Stop, bad_option, finite, typed
from .conic import Conic

_STOPS = {1: Stop.CONVERGED, 2: Stop.LIMIT, -1: Stop.INFEASIBLE_OR_UNBOUNDED, -2: Stop.INFEASIBLE, -5: Stop.LIMIT}
_INTERRUPTED = -5


def _resumed(conic: Conic, state: Any, weights: np.ndarray) -> dict[str, np.ndarray]:
    """The last iterate, with no multiplier on a new row."""
    old, found = state
    if len(found["x"]) != conic.form.size:
        return {}
    place = {key: at for at, key in enumerate(old.keys())}
    where = np.array([place.get(key, -1) for key in conic.keys()])  # noqa: SIM118
    slack = np.maximum(conic.b - conic.a @ found["x"], 0)
    y, s = np.where(where >= 0, found["y"][where], 0), np.where(where >= 0, found["s"][where], slack)
    return {"x": found["x"], "y": y / weights, "s": s * weights}


def _check_options(options: dict[str, Any]) -> None:
    """SCS does not say which setting it dislikes, so try each on a problem of one row."""
    for key, value in options.items():
        try:
            data = {"A": sparse.identity(1, format="csc"), "b": np.ones(1), "c": np.zeros(1)}
            scs.SCS(data, {"l": 1}, **{key: value, "verbose": False})
        except (TypeError, ValueError):
            raise bad_option("scs", key, value) from None


def solve(form: Form, settings: Settings, clock: Clock) -> Outcome:
    conic = Conic(form, by_columns=False)
    accuracy = 2e-7 if form.cones else 1e-8
    ours = {
        "verbose": settings.log,
        "eps_abs": accuracy,
        "eps_rel": accuracy,
        "max_iters": 500_000,
        "time_limit_secs": finite(max(clock.remaining, 1e-3)),
        "normalize": settings.scaling is None,
        "adaptive_scale": settings.scaling is None,
    }
    options = {key: typed(value) for key, value in settings.merged("scs", ours).items()}
    _check_options({key: options[key] for key in settings.options})
    weights = np.ones(len(conic.b)) if settings.scaling is None else conic.spread(settings.scaling)
    data = {"P": conic.p, "A": conic.a.multiply(weights[:, None]).tocsc(), "b": weights * conic.b, "c": conic.q}
    cones = {"z": conic.zero, "l": conic.nonnegative, "q": conic.second_order, "s": [c.size for c in form.cones]}
    if not len(conic.b):  # SCS needs a row
        data["A"], data["b"], cones["l"] = sparse.csc_matrix((1, form.size)), np.ones(1), 1
    start = _resumed(conic, settings.resume, weights) if settings.resume else {}
    found = scs.SCS(data, cones, **options).solve(**start)
    found["y"], found["s"] = found["y"] * weights, found["s"] / weights
    info = found["info"]
    if info["status_val"] == _INTERRUPTED:  # SCS takes Ctrl-C for itself
        clock.interrupt()
    outcome = Outcome(_STOPS.get(info["status_val"], Stop.LIMIT if clock.expired else Stop.TROUBLE), info["status"])
    if np.isfinite(found["x"]).all() and np.isfinite(found["y"]).all():
        outcome.x, outcome.state = found["x"], (conic, found)
        outcome.duals, outcome.cone_duals = conic.duals(found["x"], found["y"])
    if outcome.stop is Stop.CONVERGED:
        outcome.bound = form.sense * info["dobj"] + form.constant
    return outcome
