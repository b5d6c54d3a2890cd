"""Fixtures, and the rules for tests that need something from outside the clone."""

import gc
import json
import os
import re
import shutil

for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(_name, "1")

import pytest  # noqa: E402
from support import FAMILIES, SHARED  # noqa: E402

from mkm_models.child import Worker  # noqa: E402
from mkm_models.solvers import switch  # noqa: E402

EVERYTHING = bool(os.environ.get("MKM_TEST_EVERYTHING"))


def find_program(name):
    return shutil.which(name, path=os.pathsep.join([os.environ["PATH"], os.environ.get("MKM_COIN_DIR", "")]))


def pytest_report_header():
    absent = [name for name in ("csdp", "ipopt", "bonmin", "cbc", "glpsol", "pdflatex") if not find_program(name)]
    return [f"not installed, so its tests are left out: {name}" for name in absent if not EVERYTHING]


def pytest_collection_modifyitems(config, items):
    if not EVERYTHING:
        left = [item for item in items if any(not find_program(m.args[0]) for m in item.iter_markers("program"))]
        config.hook.pytest_deselected(items=left)
        items[:] = [item for item in items if item not in left]


def pytest_collection_finish():
    gc.freeze()  # or Python would search all the libraries and tests for cycles, again and again


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and EVERYTHING and SHARED.is_dir():
        report.outcome, report.longrepr = "failed", f"no test may be skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def compiled():
    switch.load()
    for family in FAMILIES.values():
        for method in family.methods.values():
            method.load()


@pytest.fixture(autouse=True, scope="module")
def no_time_limit_is_spent_on_the_compiler(request):
    """The other modules compile only what they use, so that a first run of one of them is quick."""
    if re.search("time.limit", request.path.read_text("utf-8")):
        request.getfixturevalue("compiled")


@pytest.fixture(autouse=True)
def registrations_are_forgotten(monkeypatch):
    ours = dict(FAMILIES)
    for family in ours.values():
        monkeypatch.setattr(family, "formulations", dict(family.formulations))
        monkeypatch.setattr(family, "methods", dict(family.methods))
    yield
    FAMILIES.clear()
    FAMILIES.update(ours)


class LastingWorker(Worker):
    """It outlives each study, since starting one takes seconds."""

    is_lent = False

    def lend(self):
        if self.is_lent:
            return Worker()
        self.is_lent = True
        return self

    def close(self):
        self.is_lent = False


@pytest.fixture(scope="session")
def lasting_worker():
    worker = LastingWorker()
    yield worker
    Worker.close(worker)


@pytest.fixture
def one_worker(lasting_worker, monkeypatch, tmp_path):
    """The first worker of every study in the test is one shared process. The test runs in an empty folder."""
    lasting_worker.call(os.chdir, tmp_path.parent)  # which no test deletes
    monkeypatch.setattr("mkm_models.study.runner.Worker", lasting_worker.lend)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cluster():
    import distributed

    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as found:
        yield found


@pytest.fixture
def shared():
    if not (SHARED / "cases").is_dir():
        pytest.skip("needs the reference cases and data; set MKM_SHARED_DIR to their folder")
    return SHARED


@pytest.fixture
def optima(shared):
    return json.loads((shared / "cases" / "optima.json").read_text())


@pytest.fixture(params=["library", pytest.param("executable", marks=pytest.mark.program("ipopt"))])
def either_ipopt(request, monkeypatch):
    program = find_program("ipopt")
    assert program or request.param == "library"
    monkeypatch.setenv("PATH", os.path.dirname(program) if request.param == "executable" else "")
    return request.param


@pytest.fixture
def with_bonmin(monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([os.environ["PATH"], os.environ.get("MKM_COIN_DIR", "")]))


@pytest.fixture
def cli(tmp_path, monkeypatch, capfd):
    """Runs `mkm` in this process and in an empty folder. Gives (exit code, output or its JSON, messages)."""
    from mkm_models.cli.app import app

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            app([*map(str, arguments)], prog_name="mkm")
        out, err = capfd.readouterr()
        assert "Traceback" not in err and "This is a bug" not in err, err
        return stop.value.code or 0, json.loads(out) if "--json" in arguments else out, err

    return run
