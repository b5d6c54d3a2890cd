"""What the techniques of the formulations gain, and how strong the relaxation of a clustering is."""

import functools

import pandas as pd
from sklearn.datasets import make_circles

import mkm_models as mkm
from mkm_models.core.problem import Problem

from . import peers
from .against_peers import SHAPES
from .common import Bench, Benchmark, done, semi_supervised

SECONDS = 15
SWITCHED_OFF = ("start", "tighten", "centre", "split", "tangents", "priorities", "settings")


def _strong(problem: Problem, time_limit: float, techniques: dict[str, bool]) -> mkm.Solution:
    return mkm.solve(problem, "strong", techniques=techniques, time_limit=time_limit, threads=1)


def _ablation(bench: Bench, model: str) -> pd.DataFrame:
    """The variants take turns on each case, so that a drift in the machine's speed falls on all alike."""
    variants = {"all": {}, "always tighten": {"tighten": True}}
    variants |= {f"without {name}": {name: False} for name in SWITCHED_OFF}
    methods = {name: functools.partial(_strong, techniques=techniques) for name, techniques in variants.items()}
    return bench.compare(semi_supervised(bench, model), methods=methods, time_limit=SECONDS)


def ablation_smkm(bench: Bench) -> pd.DataFrame:
    """`strong` on the nine cases of smkm, without each technique in turn."""
    return _ablation(bench, "smkm")


def ablation_s3vm(bench: Bench) -> pd.DataFrame:
    """The same for s3vm."""
    return _ablation(bench, "s3vm")


def balanced(bench: Bench) -> pd.DataFrame:
    """The cases of both with a balance of 5, with and without `threshold`."""
    problems = {
        f"{model} {name}": problem.with_parameters(balance=5)
        for model in ("smkm", "s3vm")
        for name, problem in semi_supervised(bench, model).items()
    }
    return bench.compare(problems, formulations=["strong"], sweep={"threshold": ["on", "off"]}, time_limit=SECONDS)


def relaxation(bench: Bench) -> pd.DataFrame:
    """The bound of Xu et al. beside the optimum. The report has it among the root bounds."""
    problems = {name: mkm.problem_of(name) for name in (*SHAPES, "mmc-wine")}
    return bench.compare(problems, formulations=["sdp"], methods=["default"], time_limit=60)


def _our_relaxation(problem: mkm.MMC) -> mkm.Solution:
    return done(root_bound=mkm.solve(problem, "sdp").bound)


def sdp(bench: Bench) -> pd.DataFrame:
    """That relaxation on 80 points, against CVXPY and SCS with every triangle."""
    problems = {}
    for factor in (0.2, 0.3, 0.4, 0.5):
        points, _ = make_circles(12 if bench.toy else 80, factor=factor, noise=0.05, random_state=0)
        problems[f"radii 1 and {factor}"] = mkm.MMC(mkm.from_arrays(points), c=10, gamma=4, balance=2)
    return bench.compare(problems, methods={"sdp": _our_relaxation, "CVXPY": peers.cvxpy_sdp}, time_limit=300)


STUDIES: dict[str, Benchmark] = {
    "ablation-smkm": ablation_smkm,
    "ablation-s3vm": ablation_s3vm,
    "balanced": balanced,
    "relaxation": relaxation,
    "sdp": sdp,
}
