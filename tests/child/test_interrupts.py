"""One Ctrl-C never costs the result, however late the supervising process passes it on. A second one aborts."""

import os
import signal
import subprocess
import sys
import time

import pytest

from mkm_models.clock import SECOND_PRESS_SECONDS

# A program that is stopped by Ctrl-C, and then waits for a line of input at the stage that its argument names.
PROGRAM = """
import sys, time
from mkm_models.child import supervised
from mkm_models.clock import Clock

def wait_in(stage):
    if stage == sys.argv[1]:
        print("waiting", flush=True)
        sys.stdin.readline()

def work():
    clock = Clock(60)
    with clock.catching_ctrl_c():
        print("running", flush=True)
        while not clock.expired:
            time.sleep(0.01)
        wait_in("the run")
    wait_in("saving")
    print("saved", flush=True)

sys.exit(supervised(work))
"""
STAGES = ["the run", "saving"]
LONG_AFTER = SECOND_PRESS_SECONDS + 0.5


def started(stage):
    process = subprocess.Popen(
        [sys.executable, "-c", PROGRAM, stage],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert process.stdout.readline() == "running\n"
    return process


if sys.platform == "linux":  # elsewhere there is no supervising process

    @pytest.mark.slow
    @pytest.mark.parametrize("stage", STAGES)
    def test_a_late_copy_of_ctrl_c_is_not_a_second_one(stage):
        process = started(stage)
        process.send_signal(signal.SIGSTOP)  # as a busy machine would hold it up
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.readline() == "waiting\n"
        time.sleep(LONG_AFTER)
        process.send_signal(signal.SIGCONT)
        time.sleep(0.3)
        assert process.communicate("\n", timeout=60) == ("saved\n", "")
        assert process.returncode == 0

    @pytest.mark.slow
    @pytest.mark.parametrize("stage", STAGES)
    def test_a_second_ctrl_c_aborts(stage):
        process = started(stage)
        process.send_signal(signal.SIGINT)  # to the supervising process alone, as `kill` sends it
        assert process.stdout.readline() == "waiting\n"
        time.sleep(LONG_AFTER)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(timeout=60) == 128 + signal.SIGINT
        assert process.communicate() == ("", "error: interrupted\n")
