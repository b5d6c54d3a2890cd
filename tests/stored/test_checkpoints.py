"""A search goes on from its checkpoint, of its own problem only, and never leaves the file worse."""

import json
import signal
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pyomo.environ as pyo
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from small_trees import TREES, assert_proven, case, marked, noise, shorten_jobs
from support import near

import mkm_models as mkm
from mkm_models import files
from mkm_models.methods.driver.checkpoint import Checkpoint
from mkm_models.methods.driver.loop import Driver
from mkm_models.methods.driver.subject import digest_of
from mkm_models.methods.driver.workers import Workers


class Killed(BaseException):
    pass


def searches_in(path):
    return json.loads(path.read_text())["searches"]


def stopped_early(monkeypatch, problem, looks=25, **options):
    """A run that stops after a number of jobs, on any machine."""
    with monkeypatch.context() as patch:
        shorten_jobs(patch)
        slices = iter(range(10**9))
        patch.setattr(Workers, "has_failed", property(lambda self: next(slices) > looks))
        found = mkm.solve(problem, **options)
    assert found.status == "feasible"
    return found


@pytest.mark.slow
@pytest.mark.parametrize("kind", marked(TREES))
def test_a_search_that_dies_again_and_again_still_ends(kind, monkeypatch, tmp_path):
    problem, method, plain = case(kind)
    shorten_jobs(monkeypatch)
    saves = []
    save = Checkpoint.save
    looks = iter(range(10**9))

    def save_or_die(self, search, progress):
        saves.append(progress.nodes)
        if len(saves) in (3, 4, 8, 9):  # the second of each pair is on the way out; both come after unsaved leaves
            raise Killed
        save(self, search, progress)

    monkeypatch.setattr(Checkpoint, "save", save_or_die)
    monkeypatch.setattr(Checkpoint, "is_due", lambda self: next(looks) % 7 > 4 and len(saves) < 20)
    paths = {"checkpoint": tmp_path / "p.json", "certificate": tmp_path / "c.json"}
    for threads in (1, 2, 1, 1, 1):
        try:
            found = mkm.solve(problem, method=method, threads=threads, **paths)
        except Killed:
            continue
    assert len(saves) > 4
    assert_proven(problem, found, tmp_path / "c.json", plain.objective)


KILLED_WHILE_SAVING = """
import os, signal, mkm_models as mkm
from mkm_models.methods.driver import checkpoint, trees
trees.SLICE = 200_000
checkpoint.Checkpoint.is_due = lambda self: len(self._certificate.pieces) > 5
replace = os.replace
os.replace = lambda new, old: os.kill(os.getpid(), signal.SIGKILL) if old.name == "p.json" and old.exists() else replace(new, old)
problem = mkm.RSVM(mkm.generate("outliers", 80, features=3), 10, "step")
mkm.solve(problem, method="boxes", checkpoint="p.json", certificate="c.json")
"""  # noqa: E501


@pytest.mark.slow
def test_a_real_kill_in_the_middle_of_a_save(tmp_path):
    problem, _, plain = case("boxes")
    child = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING], cwd=tmp_path, check=False)
    assert child.returncode == -signal.SIGKILL and len(list(tmp_path.glob(".*.tmp"))) == 1
    assert not searches_in(tmp_path / "p.json")[0]["progress"]["finished"]
    found = mkm.solve(problem, checkpoint=tmp_path / "p.json", certificate=tmp_path / "c.json", threads=2)
    assert_proven(problem, found, tmp_path / "c.json", plain.objective)
    assert not list(tmp_path.glob(".*.tmp"))


def test_a_write_leaves_alone_the_temporary_file_of_one_that_is_under_way(tmp_path):
    def slowly():
        yield "first "
        files.write(tmp_path / "a", "meanwhile")
        yield "and last"

    files.write(tmp_path / "a", slowly())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["first and last"]


def test_the_checkpoint_of_another_problem_is_refused(cli, tmp_path):
    assert cli("solve", "mmc", "moons", "--checkpoint", "p.json")[0] == 0
    saved = (tmp_path / "p.json").read_bytes()
    for other, cause in (
        (["moons", "--c", 3], "c = 10"),
        (["circles"], "other rows"),
        (["moons", "--gap", 1e-6], "gap"),
        (["moons", "--certificate", "c.json"], "written without one"),
    ):
        code, _, error = cli("solve", "mmc", *other, "--checkpoint", "p.json")
        assert code == 2 and cause in " ".join(error.split()) and (tmp_path / "p.json").read_bytes() == saved


def with_width(gamma):
    data = mkm.from_arrays(np.random.default_rng(5).normal(size=(12, 2)))
    return mkm.MMC(data, kernel=lambda a, b: rbf_kernel(a, b, gamma=gamma))


def test_a_kernel_function_is_known_by_its_values(tmp_path):
    path = tmp_path / "p.json"
    first = mkm.solve(with_width(0.3), checkpoint=path)
    assert mkm.solve(with_width(0.3), checkpoint=path).objective == near(first.objective)
    saved = path.read_bytes()
    for other, cause in (
        (with_width(0.3 + 1e-12), "other numbers"),
        (mkm.MMC(first.problem.data), "kernel = callable"),
    ):
        with pytest.raises(mkm.InputError, match=cause):
            mkm.solve(other, checkpoint=path)
    assert path.read_bytes() == saved


def test_our_own_kernel_may_be_rounded_differently_by_another_machine(tmp_path):
    problem, method, plain = case("labels")
    path = tmp_path / "p.json"
    mkm.solve(problem, method=method, checkpoint=path)
    path.write_text(path.read_text().replace(searches_in(path)[0]["digest"], "0" * 64))
    assert mkm.solve(problem, method=method, checkpoint=path).objective == near(plain.objective)


def test_a_digest_sees_every_number_and_where_it_stands():
    @dataclass
    class Task:
        first: object
        second: object

    tasks = [Task([1, 2], [3]), Task([1], [2, 3]), Task(np.eye(2), None), Task(np.eye(2).ravel(), None)]
    tasks += [Task(np.eye(2) + 1e-300, None), Task(np.eye(2), 0.0), Task(Task(1, 2), 3), Task(Task(1, 2.5), 3)]
    assert len(set(map(digest_of, tasks))) == len(tasks)
    assert digest_of(Task(np.eye(2, dtype=np.int32), -0.0)) == digest_of(Task(np.eye(2), 0))


@pytest.mark.parametrize("between", [{}, {"gap": 0.3}, {"time_limit": 0}])
def test_a_resume_on_other_terms_costs_the_saved_search_nothing(between, monkeypatch, tmp_path):
    problem, method, plain = case("labels")
    paths = {"checkpoint": tmp_path / "p.json", "certificate": tmp_path / "c.json"}
    stopped_early(monkeypatch, problem, method=method, **paths)
    (before,) = searches_in(paths["checkpoint"])
    mkm.solve(problem, method=method, checkpoint=paths["checkpoint"], **between)
    assert before in searches_in(paths["checkpoint"]) and before["progress"]["nodes"] > 0
    assert_proven(problem, mkm.solve(problem, method=method, **paths), paths["certificate"], plain.objective)


def test_a_finished_search_serves_a_looser_gap_and_stays_finished(tmp_path):
    problem, method, _ = case("cores")
    runs = [mkm.solve(problem, method=method, checkpoint=tmp_path / "p.json", gap=gap) for gap in (1e-4, 0.2, 1e-4)]
    assert len({(found.status, found.nodes, found.bound) for found in runs}) == 1


def test_the_default_moves_on_to_its_next_method_and_keeps_the_search_of_the_first(monkeypatch, tmp_path):
    problem = mkm.S3VM(noise(60, 4, 4))
    path = tmp_path / "p.json"
    with monkeypatch.context() as patch:
        shorten_jobs(patch)
        patch.setattr(Driver, "_must_stop", lambda self, *limits: self.progress.nodes > 0)
        assert mkm.solve(problem, method="search", checkpoint=path).status == "feasible"
        mkm.solve(problem, checkpoint=path)
    assert [search["method"] for search in searches_in(path)] == ["search", "boxes"]
    assert searches_in(path)[0]["progress"]["nodes"] > 0
    assert mkm.solve(problem, method="search", checkpoint=path).status == "optimal"


@pytest.mark.slow
def test_a_default_with_several_steps_of_one_method_never_begins_again(monkeypatch, tmp_path):
    problem, _, plain = case("cores")
    path = tmp_path / "p.json"
    before = stopped_early(monkeypatch, problem, 3, method="cores", checkpoint=path)
    monkeypatch.setattr(Workers, "has_failed", True)
    assert mkm.solve(problem, checkpoint=path).nodes == before.nodes
    assert [search["progress"]["nodes"] for search in searches_in(path)] == [before.nodes] and before.nodes > 0
    monkeypatch.undo()
    assert mkm.solve(problem, checkpoint=path).objective == near(plain.objective)


def test_a_run_whose_certificate_outgrows_its_limit_spares_a_search_that_is_further(monkeypatch, tmp_path):
    problem, method, _ = case("labels")
    paths = {"checkpoint": tmp_path / "p.json", "certificate": tmp_path / "c.json"}
    stopped_early(monkeypatch, problem, method=method, **paths)
    mkm.solve(problem, method=method, checkpoint=paths["checkpoint"])
    monkeypatch.setenv("MKM_MAX_CERTIFICATE", "1")
    stopped_early(monkeypatch, problem, method=method, **paths)
    saved = {search["tree"] is None: search["progress"]["finished"] for search in searches_in(paths["checkpoint"])}
    assert saved == {True: True, False: False}


def test_a_model_is_known_by_its_numbers(tmp_path):
    def with_target(target):
        m = pyo.ConcreteModel()
        m.x = pyo.Var()
        m.z = pyo.Var(within=pyo.Binary)
        m.row = pyo.Constraint(expr=m.x + 10 * m.z >= target)
        m.cost = pyo.Objective(expr=m.x**2 + 2 * m.z)
        return m

    for _ in range(2):
        assert mkm.solve(with_target(1), checkpoint=tmp_path / "p.json").objective == near(1)
    with pytest.raises(mkm.InputError, match="other numbers"):
        mkm.solve(with_target(1.25), checkpoint=tmp_path / "p.json")


@pytest.mark.parametrize("field", ["proven", "open", "answer"])
def test_a_damaged_checkpoint_is_refused(field, tmp_path):
    problem, method, _ = case("cores")
    path = tmp_path / "p.json"
    mkm.solve(problem, method=method, checkpoint=path)
    record = json.loads(path.read_text())
    record["searches"][0]["progress"][field] = "nan"
    path.write_text(json.dumps(record))
    with pytest.raises(mkm.InputError, match="is damaged"):
        mkm.solve(problem, method=method, checkpoint=path)
