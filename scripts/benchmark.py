"""Ours against each peer in one run, one thread each. Prints the tables of docs/performance.md.

    python scripts/benchmark.py [semi] [fresh] [search] [kernels] [compiled] [nmkm] [build] [mmc] [help] [ablation]
                                [balanced] [relaxation]

It needs the `test` extra, and the reference cases and data in MKM_SHARED_DIR. It stops if two answers disagree.
"""

from measuring import SHARED, print_table, timed  # isort: skip

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
import peers
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons

import mkm_models as mkm
from mkm_models.api import make_problem

LIMIT = 60.0
FRESH_SEED = 2000  # the techniques were tuned on the reference cases and on splits with seeds 100 to 102
FRESH_SAMPLES = 10
SOURCES = {"heart": ("heart_scale", []), "pima": ("diabetes_scale", []), "cancer": ("breast-cancer_scale", ["1"])}
SIXTY_POINTS = ("gaussians", "circles", "ai", "joined-circles", "moons")
Rows = Iterator[list[Any]]
Case = tuple[str, mkm.Dataset, dict[str, float]]


def agree(ours: float | None, theirs: float, tolerance: float, what: str) -> None:
    if ours is None or abs(ours - theirs) > tolerance * max(1, abs(theirs)):
        sys.exit(f"{what}: ours is {ours}, the peer's is {theirs}")


def cases(model: str, fresh: bool) -> Iterator[Case]:
    rows = json.loads((SHARED / "cases" / "optima.json").read_text())
    for number, row in enumerate(row for row in rows if row["model"] == model and "50-50" in row["file"]):
        name = row["file"].split("-")[0]
        data = mkm.read(SHARED / "cases" / row["file"])
        if fresh:
            file, drop = SOURCES[name]
            data = mkm.read(SHARED / "data" / file, drop=drop).hide_labels(50, 50, seed=FRESH_SEED + number)
        yield " ".join([name, *(f"{key}={value}" for key, value in row["params"].items())]), data, row["params"]


def ours(model: str, data: mkm.Dataset, parameters: dict[str, Any], **options: Any) -> mkm.Solution:
    return mkm.solve(make_problem(model, data, **parameters), **options)


def semi(fresh: bool = False) -> Rows:
    for model in ("smkm", "s3vm"):
        mine, theirs, proofs = [], [], [0, 0]
        for name, data, parameters in cases(model, fresh):
            seconds, solution = timed(ours, model, data, parameters, time_limit=LIMIT)
            peer, (value, proven) = timed(peers.typed_semi_supervised, data.x, data.y, parameters, LIMIT)
            if proven or value < solution.objective:
                agree(solution.objective, value, 1e-3, name)
            mine.append(min(seconds, LIMIT))
            theirs.append(peer if proven else LIMIT)
            proofs = [proofs[0] + (solution.status == "optimal"), proofs[1] + proven]
            print(f"  {model} {name}: {seconds:.2f} s against {peer:.2f} s", file=sys.stderr, flush=True)
        least = min(b / a for a, b in zip(mine, theirs))
        note = f"proven {proofs[0]} against {proofs[1]} of 9; our slowest {max(mine):.1f} s; least ratio {least:.1f}"
        work = f"`{model}`, {'nine fresh splits' if fresh else 'the nine `50-50` cases'}"
        yield [work, geometric_mean(mine), geometric_mean(theirs), note]


def best_of(count: int, work: Callable[[], Any]) -> float:
    return min(timed(work)[0] for _ in range(count))


def search() -> Rows:
    mine, theirs = [], []
    for name in SIXTY_POINTS:
        mine.append(median(timed(mkm.solve, mkm.problem_of(name))[0] for _ in range(3)))
        peer, other = timed(mkm.solve, mkm.problem_of(name), "compact", solver="scip", time_limit=LIMIT)
        if other.status == "optimal":
            agree(mkm.solve(mkm.problem_of(name)).objective, other.objective, 1e-3, name)
        theirs.append(min(peer, LIMIT))
    least = min(b / a for a, b in zip(mine, theirs))
    yield ["`mmc`, five 60-point sets", geometric_mean(mine), geometric_mean(theirs), f"least ratio {least:.0f}"]


def compiled() -> Rows:
    """The same search with Numba's compiler switched off."""
    program = (
        "import mkm_models as m; m.solve(m.problem_of('circles')); "
        "print(m.solve(m.problem_of('s3vm-wdbc-50-50'), method='search').seconds['total'])"
    )
    times = []
    for disabled in ("0", "1"):
        variables = {**os.environ, "NUMBA_DISABLE_JIT": disabled}
        times.append(float(subprocess.check_output([sys.executable, "-c", program], env=variables)))
    yield ["The search, compiled and not", *times, "`s3vm-wdbc-50-50`"]


def kernels() -> Rows:
    for row in json.loads((SHARED / "cases" / "kernel-optima.json").read_text()):
        if "file" in row:
            seconds, solution = timed(ours, row["model"], mkm.read(SHARED / "cases" / row["file"]), row["params"])
            agree(solution.objective, row["objective"], 1e-3, row["file"])
            yield [f"`{row['model']}`", row["file"], solution.status, solution.nodes, seconds]


def fresh_kernel_problems(seed: int) -> dict[str, Any]:
    """New samples with the sizes, the noise and the parameters of the kernel cases."""
    images, digits = load_digits(return_X_y=True)
    pair = np.random.default_rng(seed).choice(10, 2, replace=False)
    clusterings = {
        "moons": make_moons(500, noise=0.085, random_state=seed)[0],
        "rings": make_circles(1000, factor=0.4, noise=0.06, random_state=seed)[0],
        "blobs": make_blobs(500, centers=[[0] * 5, [2.2] * 5], random_state=seed)[0],
        "digits": images[np.isin(digits, pair)] / 8 - 1,
    }
    partly_labelled = {
        "moons": make_moons(500, noise=0.1, random_state=seed),
        "rings": make_circles(1000, factor=0.4, noise=0.07, random_state=seed),
    }
    problems: dict[str, Any] = {f"`mmc`, {name}": mkm.MMC(mkm.from_arrays(x)) for name, x in clusterings.items()}
    for name, (x, y) in partly_labelled.items():
        data = mkm.from_arrays(x, y).hide_labels(20, seed=seed)
        problems[f"`s3vm`, {name}"] = mkm.S3VM(data, 10, 10, kernel="rbf", gamma=4)
    return problems


def fresh_kernels() -> Rows:
    samples = [fresh_kernel_problems(seed) for seed in range(FRESH_SEED, FRESH_SEED + FRESH_SAMPLES)]
    for kind in samples[0]:
        runs = [timed(mkm.solve, sample[kind], time_limit=LIMIT) for sample in samples]
        seconds = [spent for spent, _ in runs]
        yield [kind, sum(found.status == "optimal" for _, found in runs), median(seconds), max(seconds)]


def relaxation() -> Rows:
    for name in (*SIXTY_POINTS, "mmc-wine"):
        problem = mkm.problem_of(name)
        optimum, bound = mkm.solve(problem).objective, mkm.solve(problem, "sdp", time_limit=LIMIT).bound
        yield [f"`{name}`", problem.size, bound, optimum, f"{1 - bound / optimum:.0%}"]


def nmkm() -> Rows:
    data = mkm.read(SHARED / "data" / "german.numer_scale")
    for k in (100, 400):
        runs = [timed(ours, "nmkm", data, {"k": k}) for _ in range(3)]
        peer = [timed(lambda k=k: peers.cvxpy_nmkm(data.x, data.y, k).solve(solver="CLARABEL")) for _ in range(3)]
        agree(runs[0][1].objective, peer[0][1], 1e-4, "nmkm")
        times = [median(seconds for seconds, _ in results) for results in (runs, peer)]
        yield [f"`nmkm`, N = 1,000, K = {k}", *times, f"certified gap {runs[0][1].gap:.0e}"]


def build() -> Rows:
    data = mkm.read(SHARED / "data" / "german.numer_scale")
    compiled = best_of(3, lambda: peers.cvxpy_nmkm(data.x, data.y, 100).get_problem_data("CLARABEL"))
    yield ["Build Eq. 20, N = 1,000", best_of(3, lambda: mkm.build(mkm.NMKM(data, k=100))), compiled, ""]
    with tempfile.TemporaryDirectory() as folder:

        def write(suffixes: list[str], peer: bool) -> None:
            model = peers.typed_nmkm(data.x, data.y, 100) if peer else mkm.build(mkm.NMKM(data, k=100))
            for path in (Path(folder) / f"model{suffix}" for suffix in suffixes):
                model.write(str(path), io_options={"symbolic_solver_labels": True}) if peer else mkm.export(model, path)

        for suffixes in ([".lp"], [".nl"], [".lp", ".nl"]):
            times = [best_of(2, lambda s=suffixes, p=peer: write(s, p)) for peer in (False, True)]
            yield [f"Build and write {' and '.join(f'`{suffix}`' for suffix in suffixes)}", *times, ""]


def mmc() -> Rows:
    parameters = {"c": 10, "gamma": 4, "balance": 2}
    for factor in (0.3, 0.5):
        data = mkm.from_arrays(*make_circles(80, factor=factor, noise=0.05, random_state=0))
        seconds, solution = timed(ours, "mmc", data, parameters, formulation="sdp")
        peer, value = timed(peers.cvxpy_sdp, data.x, **parameters)
        agree(solution.bound, value, 1e-3, "mmc")
        yield [
            f"`mmc` `sdp`, N = 80, radii 1 and {factor}",
            seconds,
            peer,
            f"bound {solution.bound:.4f} against {value:.4f}",
        ]


def start_up() -> Rows:
    commands = [["-m", "mkm_models", "--help"], ["-c", "import pyomo.environ"]]
    times = [
        best_of(7, lambda c=c: subprocess.run([sys.executable, *c], check=True, capture_output=True)) for c in commands
    ]
    yield ["`mkm --help`", *times, ""]


def ablation() -> Rows:
    variants: dict[str, dict[str, bool]] = {"everything": {}, "always `tighten`": {"tighten": True}}
    names = ("start", "tighten", "centre", "split", "tangents", "priorities", "settings")
    variants |= {f"without `{name}`": {name: False} for name in names}
    optima: dict[str, float] = {}
    for title, techniques in variants.items():
        row: list[Any] = [title]
        for model in ("smkm", "s3vm"):
            times = []
            for name, data, parameters in cases(model, fresh=False):
                seconds, solution = timed(
                    ours, model, data, parameters, formulation="strong", techniques=techniques, time_limit=15
                )
                if solution.status == "optimal":
                    agree(solution.objective, optima.setdefault(model + name, solution.objective), 1e-4, name)
                times.append(seconds)
            row += [geometric_mean(times), max(times)]
        yield row


def balanced() -> Rows:
    for model in ("smkm", "s3vm"):
        row: list[Any] = [f"`{model}`"]
        for threshold in (True, False):
            options = {"formulation": "strong", "techniques": {"threshold": threshold}, "time_limit": 15}
            runs = [
                timed(ours, model, data, {**given, "balance": 5}, **options) for _, data, given in cases(model, False)
            ]
            row += [geometric_mean(seconds for seconds, _ in runs), sum(found.status == "optimal" for _, found in runs)]
        yield row


PARTS = {
    "semi": semi,
    "fresh": lambda: semi(True),
    "search": search,
    "compiled": compiled,
    "nmkm": nmkm,
    "build": build,
    "mmc": mmc,
    "help": start_up,
}

if __name__ == "__main__":
    chosen = sys.argv[1:] or [*PARTS, "kernels", "relaxation", "ablation", "balanced"]
    warm = mkm.generate("gaussians", 20).hide_labels(10, 10)  # so that neither side pays for imports
    ours("s3vm", warm, {})
    ours("smkm", warm, {"c": 0.5, "k": 2})
    peers.typed_semi_supervised(warm.x, warm.y, {"c1": 1, "c2": 1}, LIMIT)
    peers.cvxpy_nmkm(warm.x, warm.truth, 2).solve(solver="CLARABEL")
    measured = (row for name, part in PARTS.items() if name in chosen for row in part())
    rows = ([work, mine, peer, f"{peer / mine:.1f}×", note] for work, mine, peer, note in measured)
    print_table("Against the peers", ["Work", "Ours (s)", "Peer (s)", "Ratio", "Notes"], rows)
    if "kernels" in chosen:
        print_table("The kernel cases, by default", ["Model", "Case", "Status", "Nodes", "Seconds"], kernels())
        header = ["Kind", f"Proven, of {FRESH_SAMPLES}", "Median (s)", "Slowest (s)"]
        print_table("Fresh samples of their kinds", header, fresh_kernels())
    if "relaxation" in chosen:
        print_table("The relaxation of Xu et al.", ["Instance", "N", "`sdp`", "Optimum", "Gap"], relaxation())
    if "ablation" in chosen:
        header = ["Techniques", "`smkm` mean (s)", "slowest", "`s3vm` mean (s)", "slowest"]
        print_table("Ablation, with a limit of 15 s", header, ablation())
    if "balanced" in chosen:
        header = ["Model", "Mean (s)", "proven", "Without `threshold` (s)", "proven"]
        print_table("The nine cases with --balance 5, and a limit of 15 s", header, balanced())
