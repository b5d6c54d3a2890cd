"""Studies on a cluster of this process's own, on the loopback address."""

import os
import time
from pathlib import Path

import distributed
import psutil
import pyomo.environ as pyo
import pytest
from support import near

import mkm_models as mkm
from mkm_models.methods.driver import cluster as connection
from mkm_models.study import on_dask

pytestmark = pytest.mark.slow


def at_least(count):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(domain=pyo.NonNegativeIntegers)
    m.row = pyo.Constraint(expr=2 * m.x >= count)
    m.cost = pyo.Objective(expr=m.x)
    return m


@pytest.fixture
def empty(tmp_path, monkeypatch):
    """A cluster that has no worker yet."""
    monkeypatch.chdir(tmp_path)
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=0, processes=False, **settings) as found:
        yield found


@pytest.fixture(scope="module", autouse=True)
def no_process_is_left():
    yield
    while not on_dask._IDLE.empty():
        on_dask._IDLE.get().close()


def test_an_adaptive_cluster_is_used_and_a_lost_worker_costs_no_run(empty):
    def replace_the_worker(done, total):
        if done == 2:
            for worker in list(empty.workers.values()):
                empty.sync(worker.close, executor_wait=False, nanny=False)
            empty.workers.clear()
            empty.worker_spec.clear()

    empty.adapt(minimum=0, maximum=1, interval="50ms")
    study = {"scheduler": empty.scheduler_address, "journal": "j.jsonl", "progress": replace_the_worker}
    runs = mkm.compare(range(1, 9), [at_least], ["highs"], archive="out", **study)
    assert runs["objective"].tolist() == near([1, 1, 2, 2, 3, 3, 4, 4])
    assert len(list(Path("out/models").rglob("*.lp"))) == 8 == Path("j.jsonl").read_text().count("\n")
    assert mkm.replicate("out", run_code=True, scheduler=empty.scheduler_address).ok


def test_no_worker_ends_in_a_message(empty, monkeypatch):
    monkeypatch.setattr(connection, "WORKER_SECONDS", 0.1)
    with pytest.raises(mkm.SolverError, match=r"no worker.*2 runs were not made"):
        mkm.compare([1, 2], [at_least], ["highs"], scheduler=empty.scheduler_address)


def test_a_late_worker_of_another_version_is_refused(empty, monkeypatch):
    look = connection.Cluster.look

    def let_it_join(self):
        monkeypatch.setattr(mkm, "__version__", "0.0.1")
        empty.scale(1)
        look(self)

    monkeypatch.setattr(connection.Cluster, "look", let_it_join)
    with pytest.raises(mkm.InputError, match=rf"0\.0\.1, and this program has {connection.__version__}"):
        mkm.compare([1], [at_least], ["highs"], scheduler=empty.scheduler_address, journal="j.jsonl")
    assert not Path("j.jsonl").exists()


def test_ctrl_c_stops_the_solvers(empty, monkeypatch):
    def endless(instance):
        Path("begun").write_text(str(os.getpid()))
        Path("begun").rename("pid")
        time.sleep(3600)

    def interrupt_once_begun(self):
        if Path("pid").exists():
            raise KeyboardInterrupt

    empty.scale(1)
    monkeypatch.setattr(connection.Cluster, "look", interrupt_once_begun)
    with pytest.raises(KeyboardInterrupt):
        mkm.compare([1], [endless], ["highs"], scheduler=empty.scheduler_address, time_limit=3600)
    deadline = time.monotonic() + 120
    while psutil.pid_exists(int(Path("pid").read_text())):
        assert time.monotonic() < deadline
        time.sleep(0.02)
