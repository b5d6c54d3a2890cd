"""Damaged solutions, limits, signals and streams."""

import json
import os
import signal
import subprocess
import sys
import time
import tracemalloc
from functools import partial

import numpy as np
import pytest
from sklearn.datasets import make_classification

import mkm_models as mkm
from mkm_models.text import csv_text

DAMAGE = {
    "swapped classes": lambda record: record["data"]["classes"].reverse(),
    "no offset": lambda record: record["transform"].update(offset=None),
    "another offset": lambda record: record["transform"].update(offset=[9] * 4),
    "NaN scale": lambda record: record["transform"].update(scale=[float("nan")] * 4),
    "zero scale": lambda record: record["transform"].update(scale=[0] * 4),
    "no classes": lambda record: record["data"].pop("classes"),
    "no digest": lambda record: record["data"].pop("sha256"),
    "no record": lambda record: record.update(record=None),
    "a gap": lambda record: record.update(bound=0),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_solution_never_passes(damage, tmp_path):
    problem, path = mkm.SVM(mkm.read("iris").scale("standard"), kernel="linear"), tmp_path / "s.json"
    mkm.solve(problem).save(path)
    assert mkm.check(problem, path).ok
    DAMAGE[damage](record := json.loads(path.read_text()))
    path.write_text(json.dumps(record))
    if damage in ("swapped classes", "another offset", "a gap"):
        assert not mkm.check(problem, path).ok
    if damage not in ("swapped classes", "another offset"):
        with pytest.raises(mkm.InputError, match="damaged"):
            mkm.Solution.load(path)


def test_a_linear_svm_needs_no_square_matrix():
    data = mkm.from_arrays(*make_classification(20_000, 10, random_state=0))
    tracemalloc.start()
    status, peak = mkm.solve(mkm.SVM(data, kernel="linear")).status, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert status == "optimal" and peak < 100e6


def test_what_cannot_fit_is_not_started():
    with pytest.raises(mkm.LimitError, match=r"Clarabel.*scs"):
        mkm.solve(mkm.MMC(mkm.generate("moons", 110)), "sdp", solver="clarabel")
    data = mkm.from_arrays(*make_classification(40_000, 10, random_state=0)).hide_labels(100)
    solution = mkm.solve(mkm.SMKM(data, c=0.01, k=100), time_limit=1)
    assert (solution.status, solution.bound, solution.seconds["build"]) == ("feasible", None, 0)


def test_advice_can_be_followed():
    data = mkm.read("iris").hide_labels(10)
    balance = " ".join(mkm.solve(mkm.S3VM(data)).warnings).partition("balance=")[2].partition("`")[0]
    assert len(set(mkm.solve(mkm.S3VM(data, balance=float(balance)), heuristic=True).labels)) == 2


@pytest.mark.parametrize("delay", [0.06, 0.1, 0.15, 0.25, 0.5])
def test_an_early_ctrl_c_is_quiet(delay):
    script = "import sys; from mkm_models.__main__ import main; print(flush=True); main()"
    command = [sys.executable, "-c", script, "solve", "smkm", "smkm-wdbc-50-300"]
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job inherits it as ignored
    process = subprocess.Popen(command, stdout=-1, stderr=-1, text=True, start_new_session=True, preexec_fn=heeding)
    process.stdout.readline()
    time.sleep(delay - 0.05)
    os.killpg(process.pid, signal.SIGINT)
    output, errors = process.communicate(timeout=120)
    stopped_in_the_solve = process.returncode == 0 and "feasible" in output and "Ctrl-C" in errors
    assert stopped_in_the_solve or (process.returncode, "feasible" in output) == (130, False), (output, errors)
    assert "Traceback" not in errors and "crashed" not in errors and "bug" not in errors


SHOWING = """
from mkm_models.child import supervised
from mkm_models.cli import terminal

def work():
    with terminal.only_our_output():
        pass
    terminal.facts({"classes": "山, 川", "status": "optimal"})

raise SystemExit(supervised(work))
"""


def test_closed_and_narrow_streams():
    command = [sys.executable, "-c", SHOWING]
    closed = subprocess.run(command, stderr=-1, preexec_fn=lambda: os.close(1), check=False)
    narrow = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=False)
    assert (closed.returncode, closed.stderr, narrow.returncode) == (0, b"", 0) and b"optimal" in narrow.stdout


def test_sigterm_leaves_no_temporary_file(tmp_path):
    script = "import os, mkm_models.files as f; f.write('a', (str(os.kill(os.getpid(), 15)) for _ in range(9)))"
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == -signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_escape_characters_stay_inert():
    data = mkm.from_arrays(np.eye(4), ["\x1b[2Ja", "\x1b[2Ja", "b\x9b", "b\x9b"])
    solution = mkm.solve(mkm.SVM(data))
    shown = repr(data) + repr(solution.problem) + repr(solution) + csv_text(["label"], [[c] for c in solution.labels])
    assert "\x1b" not in shown and "\x9b" not in shown
