"""Contestants, sweeps and the journal."""

import functools
import itertools
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from support import MKM, manual_family, near

import mkm_models as mkm
from mkm_models.study import shifted_geometric_means
from mkm_models.study.runner import Runner
from mkm_models.study.task import Task

pytestmark = pytest.mark.usefixtures("one_worker")
SMALL = "smkm-wine-10-6"
ITEMS = 9


def items(seed):
    return np.random.default_rng(seed).integers(10, 60, (2, ITEMS)).tolist()


def knapsack(seed, room=120):
    values, weights = items(seed)
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(ITEMS), domain=pyo.Binary)
    m.room = pyo.Constraint(expr=sum(w * m.x[j] for j, w in enumerate(weights)) <= room)
    m.value = pyo.Objective(expr=sum(v * m.x[j] for j, v in enumerate(values)), sense=pyo.maximize)
    return m


def by_enumeration(seed):
    values, weights = np.array(list(itertools.product([0, 1], repeat=ITEMS))).dot(np.transpose(items(seed))).T
    best = float(values[weights <= 120].max())
    return mkm.Solution("optimal", best, best)


def greedy_bound(seed):
    room, total = 120, 0
    for value, weight in sorted(zip(*items(seed)), key=lambda item: item[1] / item[0]):
        total += value * min(1, room / weight)
        room = max(0, room - weight)
    return total


@pytest.mark.slow
def test_all_formulations_on_two_solvers(cli, tmp_path):
    outputs = ["-o", "t.csv", "-o", "t.md", "-o", "t.tex", "--profile", "p.png"]
    code, found, _ = cli("compare", "smkm", SMALL, "--solver", "scip", "--solver", "gurobi", *outputs, "--json")
    frame = pd.read_csv(tmp_path / "t.csv")
    assert (code, found["flagged"], len(frame)) == (0, 0, 16) and set(frame["status"]) == {"optimal"}
    assert frame["objective"].tolist() == near([mkm.instances()[SMALL].objective] * 16)
    held = ["bound", "nodes", "seconds", "relaxation", "root_bound", "versions", "time_limit", "machine", "parameters"]
    assert frame[held].notna().all(axis=None) and set(frame["data_sha256"]) == {mkm.problem_of(SMALL).data.digest}
    assert (tmp_path / "t.tex").read_text().count("\\\\\n") == 17 and (tmp_path / "p.png").stat().st_size > 10_000
    for again in (frame, tmp_path / "t.csv"):
        pd.testing.assert_frame_equal(shifted_geometric_means(again), pd.DataFrame(found["summary"]))


@pytest.mark.slow
def test_a_sweep_of_m_flags_both_ends(cli):
    sweep = ["--sweep", "M=0.3,20,200,1e6,1e8", "--formulation", "paper", "--plot", "m.svg"]
    rows = cli("compare", "smkm", "smkm-wdbc-20-10", *sweep, "--solver", "scip", "--json")[1]["rows"]
    assert [bool(row["flag"]) for row in rows] == [True, False, False, True, True]
    assert rows[1]["relaxation"] > rows[2]["relaxation"] > rows[3]["relaxation"]


@pytest.mark.slow
def test_a_registered_formulation_takes_part():
    def variant(change):
        def build(problem):
            model = mkm.build(problem, "compact")
            change(model)
            return model

        return build

    mkm.register_formulation("smkm", "same", variant(lambda m: None))
    mkm.register_formulation("smkm", "wrong", variant(lambda m: m.add_component("c", pyo.Constraint(expr=m.b >= 2))))
    mkm.register_formulation("smkm", "crash", variant(lambda m: os.kill(os.getpid(), signal.SIGSEGV)))
    frame = mkm.compare(mkm.problem_of(SMALL), ["crash", "same", "wrong", "paper"], ["scip"])
    assert frame["status"][0] == "crashed" and (frame["flag"] != "").tolist() == [False, False, True, False]
    report = mkm.verify_problem(mkm.problem_of(SMALL), formulations=["same", "wrong"], solvers=["scip"])
    assert report.checks[0].ok and report.failed[0].name == "wrong on scip"
    with pytest.raises(mkm.InputError, match="already has"):
        mkm.register_formulation("smkm", "paper", print)


def test_functions_that_build_and_functions_that_solve():
    def broken(seed):
        return 1 / 0

    runs = mkm.compare(
        [1, 2], [knapsack, broken], ["scip", "highs"], methods=[by_enumeration], sweep={"room": [120, 60]}
    )
    right = runs[(runs["room"] != 60) & (runs["formulation"] != "broken")]
    assert right["objective"].tolist() == near([by_enumeration(seed).objective for seed in (1, 1, 1, 2, 2, 2)])
    assert not any(right["flag"]) and all(runs.loc[runs["room"] == 60, "flag"].str.startswith("claims a bound"))
    assert right["relaxation"].dropna().tolist() == near([greedy_bound(seed) for seed in (1, 1, 2, 2)])
    assert set(runs.loc[runs["formulation"] == "broken", "note"]) == {"ZeroDivisionError: division by zero"}


def test_a_function_keeps_the_values_that_the_study_does_not_set():
    def echo(instance, node_limit, gap=0.25, threads=1, techniques=None):
        return mkm.Solution("unknown", warnings=[f"{node_limit} {gap} {threads} {techniques}"])

    methods = {
        "plain": echo,
        "fixed": functools.partial(echo, techniques={"start": False}),
        "at odds": functools.partial(echo, threads=2),
    }
    notes = mkm.compare([1], methods=methods)["note"]
    assert notes[:2].tolist() == ["None 0.25 1 None", "None 0.25 1 {'start': False}"]
    assert "fixes `threads` at 2, but the study has 1" in notes[2]
    assert mkm.compare([1], methods=[echo], gap=0.0, node_limit=7)["note"].tolist() == ["7 0.0 1 None"]


def test_a_relaxed_study_has_its_gaps_against_the_solutions_of_another():
    relaxed = mkm.compare([1, 2], [knapsack], ["highs"], relax=True)
    assert relaxed["root_bound"].tolist() == near([greedy_bound(1), greedy_bound(2)])
    assert relaxed["root_is_relaxation"].all() and relaxed["root_gap"].isna().all()
    found = mkm.report([relaxed, mkm.compare([1, 2], [knapsack], ["highs"])])
    gaps = [greedy_bound(seed) / by_enumeration(seed).objective - 1 for seed in (1, 2)]
    assert found.summary["contestant"].tolist() == ["knapsack / highs relaxed", "knapsack / highs"]
    assert found.summary["root_gap"][0] == near(np.mean(gaps)) and not any(found.runs["flag"])
    assert "†" in found.tables["summary"].markdown()


def test_options_a_node_limit_and_permutations_reach_the_solver(cli, tmp_path):
    for name in ("smkm-wdbc-20-10", SMALL):
        mkm.export(mkm.problem_of(name), f"{name}.lp")
    sweep = ["--sweep", "scip:limits/nodes=1,3", "--sweep", "gurobi:NodeLimit=0"]
    rows = cli("compare", "smkm-wdbc-20-10.lp", "--solver", "scip", "--solver", "gurobi", *sweep, "--json")[1]["rows"]
    assert [row["variant"] for row in rows] == ["scip:limits/nodes=1", "gurobi:NodeLimit=0", "scip:limits/nodes=3"]
    assert [row["nodes"] for row in rows[::2]] == [1, 3] and "optimal" not in [row["status"] for row in rows]
    stopped = mkm.compare(mkm.problem_of("smkm-wdbc-20-10"), ["paper", "strong"], ["scip"], node_limit=1)
    best = stopped["objective"].min()
    assert stopped["nodes"].tolist() == [1, 1] and set(stopped["best_known"]) == {best}
    assert stopped["root_gap"].tolist() == near(((best - stopped["root_bound"]) / max(1, best)).tolist())
    shuffled = mkm.compare(f"{SMALL}.lp", solvers=["scip"], permutations=4)
    assert shuffled["objective"].tolist() == near([mkm.instances()[SMALL].objective] * 4)
    assert shuffled["permutation"].tolist() == [0, 1, 2, 3] and shuffled["root_bound"].nunique() > 1


def test_folders_of_model_files_are_contestants(cli):
    for folder, room, suffix in (("right", 120, "lp"), ("tight", 60, "lp")):
        Path(folder).mkdir()
        for seed in (1, 2):
            mkm.export(knapsack(seed, room), f"{folder}/k{seed}.{suffix}")
    rows = cli("compare", "right", "tight", "--solver", "highs", "--json")[1]["rows"]
    expected = [(f"k{seed}", folder, folder == "tight") for seed in (1, 2) for folder in ("right", "tight")]
    assert [(row["instance"], row["formulation"], bool(row["flag"])) for row in rows] == expected


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"sweep": {"size": [1]}}, "no option size to sweep; give one of room"),
        ({"sweep": {"gurobi:Cuts": [0]}}, "does not take part"),
        ({"options": {"gurobi:Cuts": 0}}, "does not take part"),
        ({"techniques": {"start": False}}, "needs a problem"),
        ({"methods": ["search"]}, "needs a problem"),
        ({"node_limit": 0}, "node_limit"),
        ({"permutations": 1.5}, "permutations"),
    ],
)
def test_what_would_be_ignored_is_refused(given, cause):
    with pytest.raises(mkm.InputError, match=cause):
        mkm.compare([1], [knapsack], ["scip"], **given)


def lines_in(path):
    return Path(path).read_text().count("\n") if Path(path).exists() else 0


def test_a_journal_follows_the_code_its_values_and_the_files_that_it_reads():
    def study(extra):
        def build(name):
            return knapsack(1, int(Path(f"{name}.txt").read_text()) + extra)

        return mkm.compare(["room"], [build], ["highs"], journal="j.jsonl")["objective"][0], lines_in("j.jsonl")

    Path("room.txt").write_text("120")
    optimum = by_enumeration(1).objective
    assert [study(0), study(0)] == [(near(optimum), 1)] * 2 and study(-120) == (0, 2)
    Path("room.txt").write_text("0")
    assert study(0) == (0, 3)


@pytest.mark.slow
def test_a_killed_study_of_a_plugin_resumes_and_a_changed_one_does_not(cli, tmp_path):
    """The first process is another than the second, so that no key can rest on the address of an object."""
    (tmp_path / "sparse.py").write_text(manual_family(), "utf-8")
    study = ["compare", "sparse", "smkm-wine-10-6", "--plugin", "sparse.py", "-o", "t.csv", "--solver-seeds"]
    with subprocess.Popen([*MKM, *study, "30"], stderr=subprocess.DEVNULL) as process:
        while lines_in("t.jsonl") < 2:
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    saved = [json.loads(line)["row"]["seconds"] for line in Path("t.jsonl").read_text().splitlines()[:2]]
    Path("t.jsonl").write_text("".join(Path("t.jsonl").read_text().splitlines(True)[:2]) + '{"format": "mkm-jou')
    resumed = cli(*study, 3, "--json")[1]["rows"]
    assert [row["seconds"] for row in resumed[:2]] == saved and {row["status"] for row in resumed} == {"optimal"}
    changed = cli(*study, 1, "--tau", 0.01, "--json")[1]["rows"]
    assert changed[0]["objective"] != near(resumed[0]["objective"])


@pytest.mark.slow
def test_a_hung_task_costs_one_row():
    rows = Runner()([Task(1, time.sleep, (600,), timeout=0.1), Task(2, dict, ([("a", 1)],))])
    assert (rows[0]["status"], rows[1]) == ("hung", {"a": 1})
