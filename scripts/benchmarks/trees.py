"""Our tree searches on several cores, their certificates, and the low-rank relaxation."""

import functools
from pathlib import Path

import pandas as pd
from sklearn.datasets import make_moons

import mkm_models as mkm
from mkm_models.core.problem import Problem

from .common import Bench, Benchmark, done
from .scale import digits

SECONDS = 300
WARM_UP_SECONDS = 4
METHODS = {"mmc": "search", 6: "boxes", 10: "cores"}  # by the model, or for rsvm by the number of features


def _search(problem: Problem, time_limit: float, threads: int = 1, scheduler: str | None = None) -> mkm.Solution:
    method = METHODS.get(problem.name) or METHODS[problem.data.x.shape[1]]
    return mkm.solve(problem, method=method, time_limit=time_limit, threads=threads, scheduler=scheduler)


def cores(bench: Bench) -> pd.DataFrame:
    """Three long proofs on one thread, on two, and on two Dask workers. It needs two idle cores."""
    import distributed

    problems = {
        "mmc-digits-c5 at C = 4.5": mkm.problem_of("mmc-digits-c5").with_parameters(c=4.5),
        "rsvm, 520 x 6": mkm.RSVM(mkm.generate("outliers", 520, features=6), 10, "step"),
        "rsvm, 220 x 10": mkm.RSVM(mkm.generate("outliers", 220, features=10), 10, "step"),
    }
    runs = [bench.compare(problems, methods={"here": _search}, threads=count, time_limit=SECONDS) for count in (1, 2)]
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        on_dask = functools.partial(_search, scheduler=cluster.scheduler_address)
        for problem in problems.values():  # so that the workers have loaded the compiled code, as the others have
            on_dask(problem, WARM_UP_SECONDS)
        runs.append(bench.compare(problems, methods={"two Dask workers": on_dask}, time_limit=SECONDS))
    return mkm.read_runs(runs)


def _proof_of(problem: Problem, folder: Path) -> Path:
    return folder / f"{problem.name}-{problem.data.name}.proof"


def _certify(problem: Problem, time_limit: float, folder: Path) -> mkm.Solution:
    found = mkm.solve(problem, certificate=_proof_of(problem, folder), time_limit=time_limit)
    if found.status == "optimal":
        found.warnings.append(f"the certificate has {_proof_of(problem, folder).stat().st_size / 1e6:.3g} MB")
    return found


def _check(problem: Problem, folder: Path) -> mkm.Solution:
    is_sound = mkm.check(problem, certificate=_proof_of(problem, folder)).ok
    _proof_of(problem, folder).unlink()
    return done() if is_sound else mkm.Solution("unknown")


def certificates(bench: Bench) -> pd.DataFrame:
    """Writing and checking the proofs of the library. The column `note` of the runs has their sizes."""
    proven = [instance for instance in mkm.instances().values() if instance.status == "proven"]
    problems = {instance.name: mkm.problem_of(instance) for instance in proven if instance.parameters.get("norm") != 1}
    steps = {"solve": _certify, "check": _check}
    methods = {name: functools.partial(step, folder=bench.folder.resolve()) for name, step in steps.items()}
    return bench.compare(problems, methods=methods, time_limit=SECONDS)


def low_rank(bench: Bench) -> pd.DataFrame:
    """Clustering at a small C, and the relaxation alone on 2,000 points."""
    clusterings = {f"digits {pair}": mkm.MMC(digits(*pair), 0.01) for pair in ((0, 5), (1, 7), (2, 6), (3, 9), (4, 8))}
    clusterings["WDBC"] = mkm.MMC(mkm.read("wdbc").scale("standard"), 0.01)
    moons = mkm.from_arrays(make_moons(2000, noise=0.1, random_state=1)[0])
    relaxations = {f"moons, C = {c}": mkm.MMC(moons, c, without="L1,L2") for c in (0.01, 0.1, 10)}
    proofs = bench.compare(clusterings, methods=["default"], gap=1e-3, time_limit=60)
    return mkm.read_runs([proofs, bench.compare(relaxations, methods=["low-rank"], time_limit=60)])


STUDIES: dict[str, Benchmark] = {"cores": cores, "certificates": certificates, "low-rank": low_rank}
