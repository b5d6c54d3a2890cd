import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from support import MKM, near

import mkm_models as mkm
from mkm_models.study import performance_profile, shifted_geometric_means, tables
from mkm_models.study.runner import Runner, Task

SMALL = "smkm-wine-10-6"


def test_all_formulations_on_two_solvers(cli, tmp_path):
    outputs = ["-o", "t.csv", "-o", "t.md", "-o", "t.tex", "--profile", "p.png"]
    code, found, _ = cli("compare", "smkm", SMALL, "--solver", "scip", "--solver", "gurobi", *outputs, "--json")
    frame = pd.read_csv(tmp_path / "t.csv")
    assert (code, found["flagged"], len(frame)) == (0, 0, 16) and set(frame["status"]) == {"optimal"}
    assert frame["objective"].tolist() == near([mkm.instances()[SMALL].objective] * 16)
    assert frame[["bound", "nodes", "seconds", "relaxation", "versions"]].notna().all(axis=None)
    assert (tmp_path / "t.tex").read_text().count("\\\\\n") == 17 and (tmp_path / "p.png").stat().st_size > 10_000


def test_a_sweep_of_m_flags_both_ends(cli):
    sweep = ["--sweep", "M=0.3,20,200,1e6,1e8", "--formulation", "paper", "--plot", "m.svg"]
    rows = cli("compare", "smkm", "smkm-wdbc-20-10", *sweep, "--solver", "scip", "--json")[1]["rows"]
    assert [bool(row["flag"]) for row in rows] == [True, False, False, True, True]
    assert rows[1]["relaxation"] > rows[2]["relaxation"] > rows[3]["relaxation"]


def test_a_registered_formulation_takes_part(monkeypatch):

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


def test_a_hung_task_costs_one_row():
    rows = Runner()([Task(1, time.sleep, (60,), timeout=0.5), Task(2, dict, ([("a", 1)],))])
    assert (rows[0]["status"], rows[1]) == ("hung", {"a": 1})


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


STUDY = [
    "compare",
    "smkm",
    "smkm-wdbc-20-10",
    "--formulation",
    "paper",
    "--formulation",
    "strong",
    "--solver-seeds",
    "8",
]


def lines_in(path):
    return path.read_text().count("\n") if path.exists() else 0


def test_a_killed_study_resumes_and_a_changed_one_does_not(cli, tmp_path):
    journal = tmp_path / "t.jsonl"
    with subprocess.Popen([*MKM, *STUDY, "-o", "t.csv"], cwd=tmp_path) as process:
        wait_for(lambda: lines_in(journal) >= 3)
        process.kill()
    time.sleep(0.3)
    saved = [json.loads(line)["row"]["seconds"] for line in journal.read_text().splitlines()]
    assert 3 <= len(saved) < 16 and not (tmp_path / "t.csv").exists()
    journal.write_text(journal.read_text() + '{"format": "mkm-jou')
    resumed, fresh = (cli(*STUDY, *extra, "--json")[1]["rows"] for extra in (["-o", "t.csv"], ["--jobs", 2]))
    assert [row["seconds"] for row in resumed[: len(saved)]] == saved
    columns = ["formulation", "seed", "status", "objective", "bound", "nodes"]
    assert pd.DataFrame(resumed)[columns].equals(pd.DataFrame(fresh)[columns])
    changed = cli(*STUDY[:5], "--c", 0.25, "-o", "t.csv", "--json")[1]["rows"]
    assert changed[0]["objective"] != near(resumed[0]["objective"])


def test_dask_gives_the_same_objectives_and_survives_losing_a_worker(tmp_path):
    def start(*arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", str(tmp_path / "scheduler.json")]
        processes.append(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))

    def lose_a_worker(done, total):
        if done == 3:
            processes[1].kill()

    import distributed

    processes = []
    try:
        start("scheduler", "--port", 0)
        for _ in range(2):
            start("worker", "--nthreads", 1, "--no-nanny")
        with distributed.Client(scheduler_file=tmp_path / "scheduler.json", timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        problem, study = mkm.problem_of(SMALL), {"formulations": ["paper", "strong"], "sweep": {"k": range(1, 7)}}
        remote = mkm.compare(problem, **study, scheduler=address, progress=lose_a_worker)
        assert processes[1].wait(10) == -signal.SIGKILL and set(remote["status"]) == {"optimal"}
        assert remote["objective"].tolist() == near(mkm.compare(problem, **study)["objective"].tolist())
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_means_and_profile_by_hand():
    frame = pd.DataFrame({"instance": list("aabb"), "formulation": list("pqpq"), "solver": "s", "seed": 0, "flag": ""})
    frame = frame.assign(seconds=[1.0, 3, 7, 2], status=["optimal"] * 3 + ["feasible"])
    frame.attrs["time_limit"] = 15
    assert shifted_geometric_means(frame)["seconds"].tolist() == near([np.sqrt(2 * 8) - 1, np.sqrt(4 * 16) - 1])
    assert performance_profile(frame).reset_index().to_numpy().tolist() == [[1, 1, 0], [3, 1, 0.5]]


def test_users_text_stays_text_in_tables(tmp_path):
    frame = pd.DataFrame({"name": ["=cmd|' /c'!A1", "\\input{x} 5% a_b & $", "-1"], "value": [-1.5, 1e-9, -np.inf]})
    for suffix in tables.SUFFIXES:
        tables.write_table(frame, tmp_path / f"t{suffix}")
    assert pd.read_csv(tmp_path / "t.csv")["name"].tolist()[::2] == ["'=cmd|' /c'!A1", "-1"]
    assert r"\textbackslash{}input\{x\} 5\% a\_b \& \$ & " in (tmp_path / "t.tex").read_text()
    assert "=cmd\\|" in (tmp_path / "t.md").read_text()
