"""The command line as a user meets it, faults included."""

import errno
import functools
import json
import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest
import toys
from support import MKM, near

import mkm_models as mkm
from mkm_models.core.trace import Trace

FIELDS = "status objective bound gap model_objective model_bound nodes solver formulation warnings seconds rows labels"


def test_solve_gives_the_designed_fields(cli):
    code, found, _ = cli("solve", "s3vm", "wine", "--labelled", 20, "--unlabelled", 10, "--log", "--json")
    assert code == 0 and set(FIELDS.split()) <= set(found) and set(found["seconds"]) == {"build", "solve", "total"}
    assert len(found["rows"]) == len(found["labels"]) == 30 and set(found["labels"]) == {"class_0", "class_1"}
    assert found["test_accuracy"] > 0.9 and found["gap"] < 1e-4


@pytest.mark.usefixtures("one_worker")
def test_an_instances_parameters_are_defaults(cli):
    assert cli("solve", "nmkm", "wine", "--json")[1]["objective"] == near(mkm.instances()["wine"].objective)
    assert cli("solve", "nmkm", "wine", "--k", 7, "--json")[1]["parameters"]["k"] == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("solve smkm smkm-wine-10-6 --solver ipopt", "Solvers that can: scip, gurobi"),
        ("solve nmkm wine --formulation paper --solver highs", "quadratic constraints"),
        ("solve nmkm wine --solver simplex", "unknown solver"),
        ("solve nmkm wine --formulation strong", "it has paper, literal"),
        ("solve nmkm wine --k 500", "largest K that works is 118"),
        ("solve lmkm wine", "needs --k"),
        ("solve nmkm nowhere.csv --k 2", "no such file"),
        ("solve nmkm . --k 2", "cannot be read"),
        ("solve knn wine", "unknown model"),
        ("solve nmkm wine --c1 2", "nmkm has no option --c1"),
        ("solve nmkm wine --option a", "NAME=VALUE"),
        ("solve nmkm wine --solver scip --option no/such=1", "no/such"),
        ("solve nmkm wine --test-size 1.5", "--test-size"),
        ("solve nmkm wine --time-limit -1", "time limit"),
        ("solve nmkm wine --off magic", "unknown technique"),
        ("solve smkm smkm-wine-10-6 --heuristic --solver scip", "runs no solver"),
        ("solve smkm smkm-wdbc-50-300 -o nowhere/s.json", "does not exist"),
        ("solve nmkm wine --plot p.doc", ".png"),
        ("export nmkm wine -o m.txt", ".lp, .mps, .nl"),
        ("export mmc mmc-circles-12 --formulation sdp -o m.lp", "cannot hold semidefinite"),
        ("verify lemmas --values 1,x --k 1", "must be numbers"),
        ("compare nmkm wine --sweep c2=1", "no option c2 to sweep"),
    ],
)
def test_bad_input_gives_one_message(cli, arguments, message):
    code, found, err = cli(*arguments.split(), "--json")
    assert code == 2 and message in err and err.count("\n") == 1 and message in found["error"]


def test_listings_and_generators(cli):
    installed = [solver["name"] for solver in cli("solvers", "--json")[1]["solvers"] if solver["installed"]]
    assert installed[:9] == [*mkm.solvers.SOLVERS, "cplex", "xpress"]
    assert "joined-circles" in cli("instances")[1]
    for name in cli("instances", "--json")[1]["generators"]:
        assert cli("instances", "--generate", name, "--size", 50, "-o", "points.csv")[0] == 0
        model, least = ("rsvm", 0.8) if name == "outliers" else ("mmc", 0.95)  # its classes overlap
        assert cli("solve", model, "points.csv", "--heuristic", "--json")[1]["train_accuracy"] >= least


@pytest.mark.parametrize("name", ["wine", "iris", "svm-iris", "smkm-wine-10-6", "s3vm-wine-10-6", "mmc-moons-4-14"])
def test_every_model_is_drawn(cli, tmp_path, name):
    assert cli("solve", mkm.instances()[name].model, name, "--plot", "p.svg")[0] == 0
    assert ("K worst" in (tmp_path / "p.svg").read_text()) == mkm.instances()[name].model.endswith("mkm")


def test_users_text_stays_text(cli, tmp_path):
    rows = "".join(f"{n},{n % 3},{'=SUM(1)' if n < 4 else '[/red]$^$' + chr(27)}\n" for n in range(8))
    (tmp_path / "d.csv").write_text("End <= 1,$\\frac$,label\n" + rows)
    code, said, _ = cli("solve", "lmkm", "d.csv", "--k", 4, "-o", "s.json", "--plot", "p.png")
    assert code == 0 and "[/red]" in said and chr(27) not in said + cli("predict", "s.json", "d.csv")[1]
    cli("predict", "s.json", "d.csv", "-o", "out.csv")
    assert ",'=SUM(1)," in (tmp_path / "out.csv").read_text()
    cli("export", "lmkm", "d.csv", "--k", 4, "-o", "m.lp")
    assert "frac" not in (tmp_path / "m.lp").read_text()
    assert "one of this command's inputs" in cli("predict", "s.json", "d.csv", "-o", "d.csv")[2]


@pytest.mark.parametrize("arguments", [("solve", "-o", "m.nl"), ("export", "-o", "m.nl")])
def test_a_full_disk_leaves_the_old_files_whole(cli, tmp_path, monkeypatch, arguments):
    calls = []

    def full(descriptor):
        calls.append(descriptor)
        if arguments[0] == "solve" or len(calls) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "m.nl").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    code, said, err = cli(arguments[0], "nmkm", "wine", *arguments[1:])
    assert code == 2 and "No space left" in err and ("optimal" in said) == (arguments[0] == "solve")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"m.nl": "old"}


def test_no_time_and_no_incumbent_is_unknown(cli, tmp_path):
    (tmp_path / "s.json").write_text("old")
    code, found, _ = cli(
        "solve", "smkm", "smkm-wine-10-6", "--formulation", "paper", "--time-limit", 0, "-o", "s.json", "--json"
    )
    assert (code, found["status"], found["objective"]) == (1, "unknown", None)
    assert (tmp_path / "s.json").read_text() == "old"


@pytest.fixture
def ctrl_c():
    """A function that presses it in this process, the first time that it is called."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
    yield functools.cache(lambda: os.kill(os.getpid(), signal.SIGINT))
    signal.signal(signal.SIGINT, before)


def running(tmp_path, *arguments):
    """A long solve in a program of its own, once its solver's log shows a row of iterations or nodes."""
    with open(tmp_path / "log", "w") as log:
        process = subprocess.Popen(
            [*MKM, "solve", *arguments, "--time-limit", "200", "--log", "--json", "-o", "s.json"],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    while not re.search(r"\d *\| ", (tmp_path / "log").read_text()):
        assert process.poll() is None
        time.sleep(0.05)
    return process


def assert_stopped_in_good_order(code, found, tmp_path):
    assert (code, found["status"]) == (0, "feasible") and "stopped by Ctrl-C" in found["warnings"]
    assert mkm.Solution.load(tmp_path / "s.json").objective == found["objective"]


@pytest.mark.parametrize(
    "arguments",
    [
        "mmc mmc-digits-c1",
        "l2s3vm l2s3vm-wdbc --c2 1",
        "smkm smkm-wdbc-50-300 --method search",
        "s3vm s3vm-digits-20-200 --formulation strong --solver scip --off tighten",
        "s3vm s3vm-digits-20-200 --norm 1 --solver highs",
    ],
)
def test_ctrl_c_returns_the_incumbent(cli, tmp_path, arguments, ctrl_c, monkeypatch):
    note = Trace.note

    def press_once_there_is_a_bound(trace, objective=None, bound=None, nodes=None):
        if objective is not None and bound is not None:
            ctrl_c()
        return note(trace, objective, bound, nodes)

    monkeypatch.setattr(Trace, "note", press_once_there_is_a_bound)
    code, found, _ = cli("solve", *arguments.split(), "--json", "-o", "s.json")
    assert_stopped_in_good_order(code, found, tmp_path)


@pytest.mark.slow
def test_ctrl_c_reaches_the_program_even_through_scs(tmp_path):
    process = running(tmp_path, "mmc", "moons", "--formulation", "sdp")
    os.killpg(process.pid, signal.SIGINT)
    found = json.loads(process.communicate(timeout=60)[0])
    assert_stopped_in_good_order(process.returncode, found, tmp_path)


if sys.platform == "linux":

    @pytest.mark.slow
    def test_a_solvers_crash_gives_a_message(tmp_path):
        (tmp_path / "s.json").write_text("old")
        mkm.export(toys.market_split(), tmp_path / "m.lp")
        process = running(tmp_path, "m.lp", "--solver", "scip")
        psutil.Process(process.pid).children()[0].send_signal(signal.SIGSEGV)
        found = json.loads(process.communicate(timeout=60)[0])
        assert process.returncode == 1 and "a solver crashed" in found["error"]
        assert (tmp_path / "s.json").read_text() == "old"


def test_help_imports_nothing_heavy():
    said = subprocess.run(
        [sys.executable, "-X", "importtime", *MKM[1:], "--help"], capture_output=True, text=True, check=True
    )
    assert "solve" in said.stdout and "numpy" not in said.stderr and "pyomo" not in said.stderr
