"""SCIP's CPU time on big-M models with and without `tighten`, on one thread.

    python scripts/tighten_times.py FILE NAME... [--seed 0] [--time-limit 30]

Each NAME is a function of FILE that takes a seed and returns a Pyomo model.
"""

import argparse
import runpy
import time

import pyomo.environ as pyo

import mkm_models as mkm
from mkm_models.core.formulation import Model
from mkm_models.solvers import switch


def on_scip(model: Model, time_limit: float) -> str:
    """SCIP starts cold, so that only the Ms and the bounds differ."""
    for variable in model.component_data_objects(pyo.Var):
        if not variable.fixed:
            variable.set_value(None)
    began = time.process_time()
    solution = mkm.solve(model, solver="scip", threads=1, time_limit=time_limit)
    seconds = time.process_time() - began
    return f"{solution.status} {solution.objective:.6g} in {seconds:.1f} s and {solution.nodes} nodes"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("names", nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--time-limit", type=float, default=30)
    arguments = parser.parse_args()
    functions = runpy.run_path(arguments.file)
    switch.load()
    for name in arguments.names:
        model = functions[name](arguments.seed)
        began = time.process_time()
        tight = mkm.tighten(model, time_limit=arguments.time_limit)
        seconds = time.process_time() - began
        median = tight.tightening.big_m.after.median()
        print(f"{name}: as written {on_scip(model, arguments.time_limit)}")
        print(f"  tightened in {seconds:.1f} s to a median M of {median:.3g}")
        print(f"  then {on_scip(tight, arguments.time_limit)}", flush=True)


if __name__ == "__main__":
    main()
