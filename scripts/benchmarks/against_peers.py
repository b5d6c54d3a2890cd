"""Ours against what a researcher would type without this package. Ours comes first, so it is the baseline."""

import functools
import tempfile
from pathlib import Path

import pandas as pd

import mkm_models as mkm

from . import peers
from .common import Bench, Benchmark, done, semi_supervised

SECONDS = 20
SHAPES = ("gaussians", "circles", "ai", "joined-circles", "moons")
SAMPLED_ROWS = 900  # of the 1,000 of german.numer


def _semi_supervised(bench: Bench, model: str) -> pd.DataFrame:
    methods = {"default": None, "typed on SCIP": peers.typed_semi_supervised}
    return bench.compare(semi_supervised(bench, model, fresh_splits=12), methods=methods, time_limit=SECONDS)


def smkm(bench: Bench) -> pd.DataFrame:
    """Twelve fresh splits, against Eq. 23 typed into Pyomo."""
    return _semi_supervised(bench, "smkm")


def s3vm(bench: Bench) -> pd.DataFrame:
    """Twelve fresh splits, against Eq. 21 typed into Pyomo."""
    return _semi_supervised(bench, "s3vm")


def _compact_on_scip(problem: mkm.MMC, time_limit: float) -> mkm.Solution:
    return mkm.solve(problem, "compact", solver="scip", time_limit=time_limit, threads=1)


def mmc(bench: Bench) -> pd.DataFrame:
    """Two fresh samples of each of the library's 60-point shapes, against our own best model on SCIP."""
    problems = {
        f"{shape} {seed}": mkm.problem_of(shape).with_parameters(data=_unlabelled(shape, seed))
        for seed in bench.seeds(2)
        for shape in SHAPES
    }
    return bench.compare(problems, methods={"default": None, "compact on SCIP": _compact_on_scip}, time_limit=SECONDS)


def _unlabelled(shape: str, seed: int) -> mkm.Dataset:
    return mkm.from_arrays(mkm.generate(shape, 60, seed=seed).x)


def _samples(bench: Bench, count: int) -> dict[str, mkm.Dataset]:
    data = bench.data("german.numer_scale")
    rows = SAMPLED_ROWS // 10 if bench.toy else SAMPLED_ROWS
    return {f"german {seed}": data.split(len(data) - rows, seed) for seed in bench.seeds(count)}


def nmkm(bench: Bench) -> pd.DataFrame:
    """Ten samples of 900 rows, with K a ninth of them, against CVXPY and Clarabel."""
    problems = {name: mkm.NMKM(data, k=len(data) // 9) for name, data in _samples(bench, 10).items()}
    return bench.compare(problems, methods={"default": None, "CVXPY": peers.cvxpy_nmkm}, time_limit=60)


def _build(data: mkm.Dataset, suffix: str | None = None) -> mkm.Solution:
    model = mkm.build(mkm.NMKM(data, k=len(data) // 9))
    if suffix is not None:
        with tempfile.TemporaryDirectory() as folder:
            mkm.export(model, Path(folder) / f"model{suffix}")
    return done()


def _compile_by_cvxpy(data: mkm.Dataset) -> mkm.Solution:
    peers.cvxpy_model(data.x, data.y, len(data) // 9).get_problem_data("CLARABEL")
    return done()


def _write_by_pyomo(data: mkm.Dataset, suffix: str) -> mkm.Solution:
    model = peers.typed_nmkm(data.x, data.y, len(data) // 9)
    with tempfile.TemporaryDirectory() as folder:
        model.write(str(Path(folder) / f"model{suffix}"), io_options={"symbolic_solver_labels": True})
    return done()


def build(bench: Bench) -> pd.DataFrame:
    """Building Eq. 20, against CVXPY's compile step."""
    return bench.compare(_samples(bench, 10), methods={"ours": _build, "CVXPY": _compile_by_cvxpy}, time_limit=60)


def _write(bench: Bench, suffix: str) -> pd.DataFrame:
    writers = {"ours": _build, "Pyomo": _write_by_pyomo}
    methods = {name: functools.partial(writer, suffix=suffix) for name, writer in writers.items()}
    return bench.compare(_samples(bench, 5), methods=methods, time_limit=60)


def write_lp(bench: Bench) -> pd.DataFrame:
    """Building Eq. 20 and writing it as .lp, against sum(...) and Pyomo's writer."""
    return _write(bench, ".lp")


def write_nl(bench: Bench) -> pd.DataFrame:
    """The same as .nl."""
    return _write(bench, ".nl")


STUDIES: dict[str, Benchmark] = {
    "smkm": smkm,
    "s3vm": s3vm,
    "mmc": mmc,
    "nmkm": nmkm,
    "build": build,
    "write-lp": write_lp,
    "write-nl": write_nl,
}
