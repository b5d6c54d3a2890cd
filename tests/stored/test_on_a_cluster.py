"""Searches on a Dask cluster that grows, shrinks, fails, or has other software. All of it runs on this machine."""

import json
import os
import signal
import subprocess
import sys
import threading

import cloudpickle
import dask
import distributed
import pytest
from small_trees import TREES, assert_proven, case, shorten_jobs
from support import near

import mkm_models as mkm
from mkm_models.methods.driver import cluster as connection
from mkm_models.methods.driver import remote_workers
from mkm_models.methods.driver.loop import Driver

LOCAL = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.fixture(autouse=True)
def short_jobs(monkeypatch):
    shorten_jobs(monkeypatch)
    monkeypatch.setattr(connection, "LOOK_SECONDS", 0.02)


@pytest.fixture(scope="module")
def processes():
    few_retries = dask.config.set({"distributed.scheduler.allowed-failures": 1})
    with few_retries, distributed.LocalCluster(n_workers=2, silence_logs=50, **LOCAL) as cluster:
        yield cluster


def in_this_process(workers):
    return distributed.LocalCluster(n_workers=workers, processes=False, silence_logs=50, **LOCAL)


def after_some_jobs(monkeypatch, act, count=2):
    """Returns a list that gets an entry for each job that ends on the cluster."""
    end_job = Driver._end_job
    ended = []

    def end_and_act(self, *job):
        end_job(self, *job)
        if self.workers.is_remote:
            ended.append(self.workers.size)
            if len(ended) == count:
                act()

    monkeypatch.setattr(Driver, "_end_job", end_and_act)
    return ended


def assert_nothing_is_lost(cluster, cause, tmp_path):
    problem, method, plain = case("labels")
    paths = {"checkpoint": tmp_path / "p.json", "certificate": tmp_path / "c.json"}
    found = mkm.solve(problem, method=method, scheduler=cluster.scheduler_address, **paths)
    assert found.status == "feasible" and found.bound <= plain.objective <= found.objective + 1e-6
    assert cause in " ".join(found.warnings)
    (saved,) = json.loads(paths["checkpoint"].read_text())["searches"]
    assert saved["progress"]["objective"] == near(found.objective) and saved["progress"]["nodes"] == found.nodes
    assert_proven(problem, mkm.solve(problem, method=method, **paths), paths["certificate"], plain.objective)


@pytest.mark.slow
def test_a_cluster_runs_every_tree_and_survives_a_lost_worker(processes, monkeypatch, tmp_path):
    ended = after_some_jobs(monkeypatch, lambda: os.kill(processes.workers[0].pid, signal.SIGKILL))
    for kind in TREES:
        problem, method, plain = case(kind)
        found = mkm.solve(problem, method=method, scheduler=processes.scheduler_address, certificate=tmp_path / "c")
        assert_proven(problem, found, tmp_path / "c", plain.objective)
    assert len(ended) > 2 * len(TREES)


@pytest.mark.slow
def test_a_subtree_that_kills_each_worker_ends_the_search(processes, monkeypatch, tmp_path):
    monkeypatch.setattr(remote_workers, "_explore_remotely", lambda *job: os._exit(1))
    monkeypatch.setattr(remote_workers, "MOST_LOSSES", 1)
    assert_nothing_is_lost(processes, "killed each Dask worker", tmp_path)


def test_the_last_worker_goes_away(monkeypatch, tmp_path):
    with in_this_process(1) as cluster:

        def leave():
            monkeypatch.setattr(connection, "WORKER_SECONDS", 0.2)
            cluster.sync(cluster.workers[0].close)

        after_some_jobs(monkeypatch, leave)
        assert_nothing_is_lost(cluster, "has had no worker", tmp_path)


@pytest.mark.slow
def test_the_scheduler_goes_away(monkeypatch, tmp_path):
    with dask.config.set({"distributed.comm.timeouts.connect": "3s"}), in_this_process(1) as cluster:
        monkeypatch.setattr(connection, "ANSWER_SECONDS", 3)
        after_some_jobs(monkeypatch, lambda: cluster.sync(cluster.scheduler.close))
        assert_nothing_is_lost(cluster, "scheduler was lost", tmp_path)


def test_another_version_is_refused_by_both_numbers(monkeypatch, tmp_path):
    problem, method, _ = case("labels")
    both = f"has mkm-models {mkm.__version__}, and this program has 0.0.1"
    with in_this_process(1) as cluster:
        after_some_jobs(monkeypatch, lambda: monkeypatch.setattr(connection, "__version__", "0.0.1"))
        assert_nothing_is_lost(cluster, f"a Dask worker {both}", tmp_path)  # as one that joins in the middle
        with pytest.raises(mkm.InputError, match=both):
            mkm.solve(problem, method=method, scheduler=cluster.scheduler_address)


def test_a_scheduler_without_the_package_is_named(monkeypatch):
    problem, method, _ = case("labels")
    monkeypatch.setattr(connection, "PACKAGE", "not_installed")
    with in_this_process(0) as cluster, pytest.raises(mkm.InputError, match="scheduler cannot import mkm-models"):
        mkm.solve(problem, method=method, scheduler=cluster.scheduler_address)


def test_a_task_needs_nothing_of_ours_to_say_that_the_package_is_missing():
    program = "import pickle, sys; sys.modules['mkm_models'] = None; pickle.load(sys.stdin.buffer)()"
    task = cloudpickle.dumps(connection.guarded(mkm.instances))
    said = subprocess.run([sys.executable, "-c", program], input=task, capture_output=True, check=False)
    assert b"ImportError: a Dask worker cannot import mkm-models" in said.stderr


def test_a_cluster_to_which_no_worker_comes_is_refused(monkeypatch):
    problem, method, _ = case("labels")
    monkeypatch.setattr(connection, "WORKER_SECONDS", 0.1)
    with in_this_process(0) as cluster, pytest.raises(mkm.InputError, match="dask worker ADDRESS"):
        mkm.solve(problem, method=method, scheduler=cluster.scheduler_address)


@pytest.mark.slow
def test_workers_that_join_late_are_used(monkeypatch):
    problem, method, plain = case("labels")
    with in_this_process(0) as cluster:

        def one_more():
            cluster.scale(2)
            cluster.wait_for_workers(2)
            monkeypatch.setattr(connection, "LOOK_SECONDS", 0)

        sizes = after_some_jobs(monkeypatch, one_more, count=1)
        threading.Timer(0.2, cluster.scale, [1]).start()
        found = mkm.solve(problem, method=method, scheduler=cluster.scheduler_address)
        assert (found.status, found.objective) == ("optimal", near(plain.objective))
        assert (sizes[0], sizes[-1]) == (2, 4) and cluster.workers[1].state.executed_count > 0


def test_an_adaptive_cluster_is_asked_for_its_first_worker():
    problem, method, plain = case("cores")
    with in_this_process(0) as cluster:
        cluster.adapt(minimum=0, maximum=2, interval="50ms", wait_count=20)
        found = mkm.solve(problem, method=method, scheduler=cluster.scheduler_address)
    assert (found.status, found.objective, found.warnings) == ("optimal", near(plain.objective), plain.warnings)
