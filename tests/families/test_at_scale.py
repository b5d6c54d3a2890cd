"""Every tree on threads, on a cluster and from a checkpoint; and the certificate of every method."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from support import ROOT, blobs, near

import mkm_models as mkm
from mkm_models.core.stored import checkpoint
from mkm_models.methods.cuts.signed_qp import signs_near_total
from mkm_models.methods.driver import loop as driver
from mkm_models.methods.driver import trees
from mkm_models.methods.label_rules import LabelRules


def noise(rows, labelled, features=4):
    return mkm.from_arrays(
        np.random.default_rng(0).normal(size=(rows, features)), [0, 1] * (labelled // 2) + [None] * (rows - labelled)
    )


TREES = {
    "labels": (lambda: mkm.S3VM(noise(50, 4), balance=4), "search"),
    "worst": (lambda: mkm.SMKM(noise(36, 8, 3), 0.4, k=10), "search"),
    "worst, in slabs": (lambda: mkm.SMKM(noise(26, 8, 3), 0.4, k=10), "search"),
    "cuts": (lambda: mkm.L2S3VM(noise(40, 2), 1, 2, gamma=0.3), "branch-and-cut"),
    "boxes": (lambda: mkm.RSVM(mkm.generate("outliers", 120, features=3), 10, "step"), "boxes"),
    "cores": (lambda: mkm.RSVM(mkm.generate("outliers", 70, features=6), 10, "step"), "cores"),
}
OTHERS = {
    "dual": (lambda: mkm.NMKM(blobs(0, 30), 10), "dual"),
    "pairs": (lambda: mkm.MMC(mkm.from_arrays(mkm.read("digits").x[:40]), 0.05), "low-rank"),
}


def assert_proven(problem, found, certificate, optimum):
    assert (found.status, found.objective) == ("optimal", near(optimum))
    report = mkm.check(problem, certificate=certificate)
    assert report.ok, report.failed


@pytest.fixture
def short_jobs(monkeypatch):
    """So that even a small tree is handed around in many pieces."""
    for module in (trees, driver):
        monkeypatch.setattr(module, "SLICE", 200_000)
    monkeypatch.setattr(driver, "REMOTE_BUDGETS", (3 * 10**6, 10**7))


@pytest.mark.parametrize("kind", TREES)
def test_threads_give_the_same_optimum_and_a_certificate(kind, short_jobs, tmp_path):
    problem, method = TREES[kind][0](), TREES[kind][1]
    first, again = (mkm.solve(problem, method=method) for _ in range(2))
    assert (first.nodes, first.bound) == (again.nodes, again.bound)
    found = mkm.solve(problem, method=method, threads=3, certificate=tmp_path / "c.json")
    assert_proven(problem, found, tmp_path / "c.json", first.objective)


def test_a_cluster_runs_every_tree_and_survives_a_lost_worker(cluster, short_jobs, monkeypatch, tmp_path):
    ended, killed = driver.Driver._end_job, []

    def end_and_kill(self, *job):
        if self.workers.is_remote and self.workers.busy > 1 and not killed:
            killed.append(next(iter(cluster.workers.values())).pid)
            os.kill(killed[0], signal.SIGKILL)
        ended(self, *job)

    monkeypatch.setattr(driver.Driver, "_end_job", end_and_kill)
    for make, method in TREES.values():
        found = mkm.solve(make(), method=method, scheduler=cluster.scheduler_address, certificate=tmp_path / "c.json")
        assert_proven(make(), found, tmp_path / "c.json", mkm.solve(make(), method=method).objective)
    assert killed


class Killed(BaseException):
    pass


@pytest.mark.parametrize("kind", TREES)
def test_a_search_that_dies_again_and_again_still_ends(kind, short_jobs, monkeypatch, tmp_path):
    problem, method = TREES[kind][0](), TREES[kind][1]
    optimum, saves, save = mkm.solve(problem, method=method).objective, [], checkpoint.Checkpoint.save
    looks, found = iter(range(10**9)), None

    def save_or_die(self, search, progress):
        saves.append(progress.nodes)
        if len(saves) in (3, 4, 8, 9):  # the second of each pair is on the way out; both come after unsaved leaves
            raise Killed
        save(self, search, progress)

    monkeypatch.setattr(checkpoint.Checkpoint, "save", save_or_die)
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", lambda self: next(looks) % 7 > 4 and len(saves) < 20)
    for threads in (1, 2, 1, 1, 1):
        try:
            files = {"checkpoint": tmp_path / "p.json", "certificate": tmp_path / "c.json"}
            found = mkm.solve(problem, method=method, threads=threads, **files)
        except Killed:
            continue
    assert len(saves) > 4
    assert_proven(problem, found, tmp_path / "c.json", optimum)


def test_a_real_kill(tmp_path):
    """The child saves at once and then waits, so that it dies in the middle of its search on any machine."""
    program = (
        "import time, mkm_models as mkm; from mkm_models.core.checkpoint import Checkpoint as C;"
        "save = C.save; C.is_due = lambda self: True if self.leaves.secure() > 1e5 else False;"
        "C.save = lambda *a: (save(*a), time.sleep(600));"
        "mkm.solve(mkm.problem_of('rsvm-step-200x4'), checkpoint='p.json', certificate='c.json')"
    )
    child = subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path)
    while not (tmp_path / "p.json").exists() and child.poll() is None:
        time.sleep(0.05)
    child.kill()
    assert child.wait() == -signal.SIGKILL and not json.loads((tmp_path / "p.json").read_text())["finished"]
    problem = mkm.problem_of("rsvm-step-200x4")
    found = mkm.solve(problem, checkpoint=tmp_path / "p.json", certificate=tmp_path / "c.json", threads=2)
    assert_proven(problem, found, tmp_path / "c.json", mkm.instances()["rsvm-step-200x4"].objective)


def test_the_checkpoint_of_another_problem_is_refused(cli, tmp_path):
    assert cli("solve", "mmc", "moons", "--checkpoint", "p.json")[0] == 0
    saved = (tmp_path / "p.json").read_bytes()
    for other, cause in (
        (["moons", "--c", 3], "c = 10"),
        (["circles"], "other rows"),
        (["moons", "--gap", 1e-6], "gap"),
    ):
        code, _, error = cli("solve", "mmc", *other, "--checkpoint", "p.json")
        assert code == 2 and cause in " ".join(error.split()) and (tmp_path / "p.json").read_bytes() == saved


def multipliers_in(node):
    return [part["multipliers"] for part in [node, *node.get("cores", ())] if any(part.get("multipliers", ()))]


@pytest.mark.parametrize("damage", ["zeroed", "negated", "dropped", "another point"])
@pytest.mark.parametrize("kind", TREES | OTHERS)
def test_seeded_damage_is_rejected(kind, damage, tmp_path):
    make, method = (TREES | OTHERS)[kind]
    problem, path, rng = make(), tmp_path / "c.json", np.random.default_rng(0)
    assert_proven(problem, found := mkm.solve(problem, method=method, certificate=path), path, found.objective)
    record = json.loads(path.read_text())
    assert record["kind"] == kind.split(",")[0]
    tree, holders = record["tree"], [node for node in record["tree"] if multipliers_in(node)]
    if damage == "dropped":
        leaves = [node for node in tree if node.get("leaf") or not {"point", "side", "low"} & node.keys()]
        tree.remove(leaves[rng.integers(len(leaves))])
    elif damage == "another point":
        worse = mkm.Point(0.9 * found.point.weights, found.point.bias, found.point.labels)
        record["point"]["weights"], record["objective"] = worse.weights.tolist(), problem.objective(worse)
    else:  # a leaf may have room to spare, so several are damaged
        for at in rng.permutation(len(holders))[: len(holders) if kind == "cuts" else 10]:
            for values in multipliers_in(holders[at]):
                values[:] = [-value * (damage == "negated") for value in values]
    path.write_text(json.dumps(record))
    assert not mkm.check(problem, certificate=path).ok


def test_a_released_certificate_still_checks():
    assert mkm.check(
        mkm.problem_of("mmc-circles-12"), certificate=ROOT / "tests/fixtures/released/mmc-circles-12.certificate.json"
    ).ok


def test_low_rank_begins_no_round_after_its_time_is_up():
    found = mkm.solve(mkm.problem_of("moons"), method="low-rank", time_limit=1e-6)
    assert (found.status, found.record["rounds"]) == ("feasible", 1)


def test_a_search_that_rounding_error_stops_is_not_followed_by_endless_boxes(tmp_path):
    x = np.random.default_rng(3).normal(size=(6, 3)) * [1e5, 1, 100]
    x[1] = x[0]
    problem = mkm.S3VM(mkm.from_arrays(x, [1, -1, None, None, None, None]), c1=1000, c2=0.004)
    found = mkm.solve(problem, certificate=tmp_path / "c.json", time_limit=60)
    assert (found.method, found.status) == ("search", "feasible") and not (tmp_path / "c.json").exists()


def test_scores_that_tie_at_the_threshold_take_the_side_that_suits_the_total():
    scores, rules = np.array([-1.0] * 7 + [2] * 3), LabelRules.unlinked(np.zeros(10, int))
    for side in (1, -1):
        assert (signs_near_total(side * scores, rules, np.ones(10), side * -2.0) == np.sign(side * scores)).all()
