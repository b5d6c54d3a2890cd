"""Clarabel, an interior-point conic solver."""

import math

import clarabel
import numpy as np

from ...clock import Clock
from ...limits import require
from ...standard import Form
from ..base import Outcome, Settings, Stop, bad_option, typed
from ..conic import Conic

ROOM_OF_ENTRY = 6  # cells, for each entry of the dense Hessian of a semidefinite block, with its factors
FINEST_TOLERANCE = 1e-8  # of the gap, which is Clarabel's own default
_STOPS = {
    "Solved": Stop.CONVERGED,
    "AlmostSolved": Stop.CONVERGED,  # to the reduced tolerances, which are tightened below
    "PrimalInfeasible": Stop.INFEASIBLE,
    "DualInfeasible": Stop.INFEASIBLE_OR_UNBOUNDED,
    **dict.fromkeys(["MaxIterations", "MaxTime", "CallbackTerminated"], Stop.LIMIT),
}


def solve(form: Form, settings: Settings, clock: Clock) -> Outcome:
    entries = sum(math.comb(cone.size + 1, 2) ** 2 for cone in form.cones)
    what = "Clarabel would need the room of {} cells for the semidefinite blocks"
    require("MKM_MAX_CELLS", ROOM_OF_ENTRY * entries, what, "Use scs, or fewer rows")
    conic = Conic(form, by_columns=True)
    chosen = clarabel.DefaultSettings()
    gap = max(settings.solver_gap, FINEST_TOLERANCE) if settings.gap else None
    ours = {
        "verbose": settings.log,
        "time_limit": float(clock.remaining),
        "max_threads": settings.threads,
        "tol_gap_abs": gap,
        "tol_gap_rel": gap,
        "reduced_tol_gap_abs": 1e-5,
        "reduced_tol_gap_rel": 1e-5,
        "reduced_tol_feas": 1e-6,
    }
    for key, value in settings.merged("clarabel", ours).items():
        try:
            setattr(chosen, key, typed(value, getattr(chosen, key)))
        except (AttributeError, TypeError, ValueError, OverflowError):
            raise bad_option("clarabel", key, value) from None
    cones = [
        clarabel.ZeroConeT(conic.zero),
        clarabel.NonnegativeConeT(conic.nonnegative),
        *map(clarabel.SecondOrderConeT, conic.second_order),
        *(clarabel.PSDTriangleConeT(cone.size) for cone in form.cones),
    ]
    solver = clarabel.DefaultSolver(conic.p, conic.q, conic.a, conic.b, cones, chosen)
    solver.set_termination_callback(lambda _: clock.expired)
    found = solver.solve()
    outcome = Outcome(_STOPS.get(str(found.status), Stop.TROUBLE), str(found.status), np.array(found.x))
    outcome.duals, outcome.cone_duals = conic.duals(np.array(found.x), np.array(found.z))
    if outcome.stop is Stop.CONVERGED:
        outcome.bound = form.sense * found.obj_val_dual + form.constant
    return outcome
