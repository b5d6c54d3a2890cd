"""The default chooses by what each method says that it can take, and always comes to an end."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from support import FAMILIES, blobs, near, semi_optimum

import mkm_models as mkm
from mkm_models.clock import Clock, Ending
from mkm_models.core.run import Run
from mkm_models.core.solving import compiler, default
from mkm_models.core.trace import Trace
from mkm_models.extend import Method, Step


def test_a_step_whose_method_cannot_take_the_problem_is_left_out(monkeypatch):
    problem = mkm.S3VM(blobs(0, 6, 5), balance=1)
    assert "labels that are free" in FAMILIES["s3vm"].method("boxes").unfit(problem)
    monkeypatch.setattr(FAMILIES["s3vm"], "default", [Step("boxes"), Step("search")])
    solution = mkm.solve(problem)
    assert (solution.method, solution.objective) == ("search", near(semi_optimum(problem)))
    with pytest.raises(mkm.UnsupportedError, match="labels that are free"):
        mkm.solve(problem, method="boxes")


def test_a_size_limit_moves_the_default_to_another_method(monkeypatch):
    problem = mkm.S3VM(blobs(1, 8, 6))
    assert mkm.solve(problem).method == "search"
    monkeypatch.setenv("MKM_MAX_CELLS", "150")
    assert "MKM_MAX_CELLS" in FAMILIES["s3vm"].method("search").unfit(problem)
    solution = mkm.solve(problem)
    assert (solution.method, solution.objective) == ("boxes", near(semi_optimum(problem)))


@pytest.fixture
def impatient(monkeypatch):
    def cut(model, work):
        steps = [replace(step, patience=min(step.patience, work)) for step in FAMILIES[model].default]
        monkeypatch.setattr(FAMILIES[model], "default", steps)
        monkeypatch.setattr(default, "PATIENCE", work)

    return cut


def test_the_default_gives_up_with_a_certificate_too(impatient, tmp_path):
    rng = np.random.default_rng(0)
    y = np.resize([-1, 1], 200)
    impatient("rsvm", 1e6)
    problem = mkm.RSVM(mkm.from_arrays(rng.normal(size=(200, 9)) + y[:, None] / 6, y))
    solution = mkm.solve(problem, certificate=tmp_path / "proof.json")
    assert (solution.status, solution.ending) == ("feasible", Ending.OWN_LIMIT)
    assert any("the proof stalled" in warning for warning in solution.warnings) and not list(tmp_path.iterdir())


def test_the_default_gives_up_on_a_solver_and_keeps_its_point(impatient):
    impatient("smkm", 1)
    solution = mkm.solve(mkm.SMKM(blobs(0, 20, 60, features=70), 0.5, k=20))
    assert solution.status == "feasible" and solution.ending != Ending.TIME_LIMIT


@pytest.mark.parametrize("wish", ["checkpoint", "certificate"])
def test_a_method_that_only_claims_to_be_a_tree_is_refused(wish, monkeypatch, tmp_path):
    claimed = Method("claimed", lambda problem, run: problem.trivial_point(), certifies=True, is_tree=True)
    monkeypatch.setitem(FAMILIES["s3vm"].methods, "claimed", claimed)
    with pytest.raises(mkm.UnsupportedError, match="claimed does not run on the driver"):
        mkm.solve(mkm.S3VM(blobs(0, 6, 5)), method="claimed", **{wish: tmp_path / "file.json"})


def test_the_progress_line_leaves_the_compiler_behind():
    lines, shown = [], threading.Event()

    def progress(line):
        lines.append(line)
        if line.startswith("loading"):
            shown.set()

    run = Run(trace=Trace(Clock(), progress))
    run.say("searching the boxes")
    assert compiler.ready(run, shown.wait)
    assert [line.split()[0] for line in lines] == ["searching", "loading", "searching"]
