"""A child process answers, or its end is reported, also in a parent with many open files or no SIGCHLD."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest

from mkm_models.child import Crashed, Hung, Worker, isolated
from mkm_models.clock import Clock
from mkm_models.errors import InputError, SolverError
from mkm_models.spelling import on_command_line, option

SELECTS_LIMIT = 1024


@pytest.fixture(params=["plain", "many open files", "SIGCHLD ignored"])
def parent(request):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    handler = signal.getsignal(signal.SIGCHLD)
    held = []
    if request.param == "many open files":
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(limits[0], 2 * SELECTS_LIMIT), limits[1]))
        held = [os.open(os.devnull, os.O_RDONLY) for _ in range(SELECTS_LIMIT)]
    if request.param == "SIGCHLD ignored":
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    yield request.param
    signal.signal(signal.SIGCHLD, handler)
    for descriptor in held:
        os.close(descriptor)
    resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.fixture
def worker():
    found = Worker()
    yield found
    found.close()


def ending_in(parent):
    return "unknown exit code" if parent == "SIGCHLD ignored" else "exit code 7"


def has_ended(pid):
    """Waits for that, for up to a minute."""
    for _ in range(6000):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False


def test_an_isolated_call_answers_fails_or_crashes(parent):
    def call(work):
        return isolated(work, bool, "mock", Clock())

    def refuse():
        raise InputError("no such option")

    assert call(lambda: (subprocess.call(["sh", "-c", "exit 3"]), bytes(10**6))) == (3, bytes(10**6))
    with pytest.raises(InputError, match="no such option"):
        call(refuse)
    with pytest.raises(SolverError, match="ZeroDivisionError"):
        call(lambda: 1 / 0)
    with pytest.raises(Crashed, match=f"mock crashed.*{ending_in(parent)}"):
        call(lambda: os._exit(7))


def test_a_worker_is_reused_and_replaced_after_a_crash(parent, worker):
    first = worker.call(os.getpid)
    with pytest.raises(ZeroDivisionError):
        worker.call(lambda x: 1 / x, 0)
    with on_command_line():
        assert worker.call(lambda: (os.getpid(), option("big_m"))) == (first, "--big-m")
    with pytest.raises(Crashed, match=ending_in(parent)):
        worker.call(os._exit, 7)
    assert worker.call(os.getpid) not in (first, os.getpid())


def test_a_hung_worker_is_killed_with_what_it_started(worker):
    grandchild = worker.call(lambda: subprocess.Popen(["sleep", "600"]).pid)
    with pytest.raises(Hung):
        worker.call(time.sleep, 60, timeout=0.01)
    assert has_ended(grandchild)


def test_another_thread_can_close_a_worker(worker):
    worker.call(os.getpid)
    threading.Timer(0.05, worker.close).start()
    for _ in range(2):
        with pytest.raises(Crashed):
            worker.call(time.sleep, 60)


ORPHANING = """
import os, subprocess
from mkm_models.child import Worker, isolated
from mkm_models.clock import Clock

def busy_solver():
    print(subprocess.Popen(["sleep", "600"]).pid, flush=True)
    sum(range(10**12))  # which lets no other thread run

if {in_worker}:
    worker = Worker()
    print(worker.call(lambda: subprocess.Popen(["sleep", "600"]).pid), flush=True)
    worker.call(os.system, "sleep 600")
isolated(busy_solver, bool, "mock", Clock())
"""


@pytest.mark.parametrize("in_worker", [False, True])
def test_no_solver_outlives_a_killed_program(in_worker):
    with subprocess.Popen([sys.executable, "-c", ORPHANING.format(in_worker=in_worker)], stdout=-1) as process:
        pid = int(process.stdout.readline())
        process.kill()
    assert has_ended(pid)


@pytest.mark.parametrize(("ending", "code", "message"), [("sys.exit(3)", 3, ""), ("os.abort()", 1, "solver crashed")])
def test_the_program_reports_its_end(parent, ending, code, message):
    script = f"import os, sys; from mkm_models.child import supervised; sys.exit(supervised(lambda: {ending}))"
    ignoring = "import signal; signal.signal(signal.SIGCHLD, signal.SIG_IGN); " * (parent == "SIGCHLD ignored")
    opening = "import os; [os.dup(0) for _ in range(1024)]; " * (parent == "many open files")
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # we need its exit code ourselves
    ended = subprocess.run([sys.executable, "-c", ignoring + opening + script], capture_output=True, text=True)
    assert ended.returncode == code and message in ended.stderr and "Traceback" not in ended.stderr
