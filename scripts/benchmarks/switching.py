"""The solver `switch` beside the general solvers."""

import runpy

import pandas as pd
from switch_models import KINDS

from .common import Bench, Benchmark

SOLVERS = ["switch", "scip", "cplex", "gurobi"]
SEEDS = 5
SECONDS = 30


def switch(bench: Bench) -> pd.DataFrame:
    """Fresh seeds of the MODELS in switching.py, on switch, SCIP, CPLEX and Gurobi.

    The models are built here, so a run's time is that of reading one, solving it and checking the answer.
    """
    builders = runpy.run_path(str(bench.models / "switching.py"))["MODELS"]
    models = {f"{build.__name__} {seed}": build(seed) for seed in bench.seeds(SEEDS) for build in builders}
    return bench.compare(models, solvers=SOLVERS, time_limit=SECONDS)


def other_kinds(bench: Bench) -> pd.DataFrame:
    """The same for the further kinds of model in scripts/switch_models.py."""
    models = {f"{name} {seed}": build(seed) for seed in bench.seeds(SEEDS) for name, build in KINDS.items()}
    return bench.compare(models, solvers=SOLVERS, time_limit=SECONDS)


STUDIES: dict[str, Benchmark] = {"switch": switch, "switch-other-kinds": other_kinds}
