"""Ipopt: the executable if it is on PATH, else the library inside CasADi."""

import functools
import re
import shutil
import signal
import subprocess
import tempfile
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...child import CAN_FORK, isolated
from ...clock import Clock
from ...errors import InputError, SolverError
from ...files import write
from ...standard import Form
from ...writers import nl
from ...writers.answers import read_ampl
from ..base import Options, Outcome, Settings, Stop, bad_option, finite

# The hundreds of AMPL's solve result. Diverging iterates suggest a ray, but prove no feasibility.
_STOPS = {0: Stop.CONVERGED, 2: Stop.INFEASIBLE, 3: Stop.INFEASIBLE_OR_UNBOUNDED, 4: Stop.LIMIT}
CODES_A_KIND = 100
KEPT_LINES = 400  # of the executable's output, to explain a failure
SHOWN_CHARACTERS = 300
VERSION_SECONDS = 20
LEAST_SECONDS = 1e-3  # Ipopt refuses a limit of 0
_OLD = re.compile(r"Ipopt 3\.(\d|1[0-3])\b")  # these have no limit on the wall time
_CAUSE = re.compile(r"^(?:EXIT: |Exception message: |Error |Library loading).*|.*can't evaluate.*", re.MULTILINE)


@functools.cache
def _version_of(executable: str) -> str:
    try:
        said = subprocess.run([executable, "--version"], capture_output=True, text=True, timeout=VERSION_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        said = ""
    found = re.search(r"\d+(\.\d+)+", said)
    return f"Ipopt {found[0] if found else 'of unknown version'} (executable)"


def version() -> str | None:
    executable = shutil.which("ipopt")
    return _version_of(executable) if executable else None


def _run(executable: str, form: Form, options: Options, start: np.ndarray, log: bool, clock: Clock) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="mkm-ipopt-") as name:
        folder = Path(name)
        write(folder / "model.nl", nl.lines(form, nl.Layout(form), start))
        write(folder / "ipopt.opt", "".join(f"{key} {value}\n" for key, value in options.items()))
        tail: deque[str] = deque(maxlen=KEPT_LINES)
        with subprocess.Popen(
            [executable, "model", "-AMPL"],
            cwd=folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        ) as process:

            def follow() -> None:
                for line in process.stdout or ():
                    tail.append(line)
                    if log:
                        print(line, end="", flush=True)

            clock.watch(follow, process.terminate)
        said = "".join(tail)
        rejected = re.search(r'Read Option: "([^"]+)"|for Option:? "?([\w.]+)|Option "([^"]+)"', said)
        if rejected:
            key = rejected[1] or rejected[2] or rejected[3]
            raise bad_option("ipopt", key.rstrip("."), options.get(key.rstrip(".")))
        if clock.interrupted or process.returncode == -signal.SIGINT:
            return Outcome(Stop.LIMIT, "interrupted")
        try:
            answer = read_ampl((folder / "model.sol").read_text(errors="replace"), form)
        except (OSError, ValueError, InputError):
            last = " ".join(_CAUSE.findall(said) or said.split())[-SHOWN_CHARACTERS:] or "nothing"
            raise SolverError(
                f"ipopt crashed or gave no answer (exit code {process.returncode}). It said: {last}"
            ) from None
    stop = Stop.TROUBLE if answer.code is None else _STOPS.get(answer.code // CODES_A_KIND, Stop.TROUBLE)
    causes = dict.fromkeys(_CAUSE.findall(said) if stop is Stop.TROUBLE else ())
    return Outcome(stop, " ".join([answer.message, *causes])[:SHOWN_CHARACTERS], answer.x, duals=answer.duals)


def solve(form: Form, settings: Settings, clock: Clock) -> Outcome:
    executable = shutil.which("ipopt")
    quiet_level = 3 if executable else 0  # the executable's output is kept, to explain a failure
    ours = {
        "sb": "yes",
        "print_level": 5 if settings.log else quiet_level,
        "max_cpu_time" if _OLD.search(version() or "") else "max_wall_time": finite(
            max(clock.remaining, LEAST_SECONDS)
        ),
        "tol": 1e-9,
        "acceptable_tol": 1e-7,
        "mu_strategy": "adaptive",
        "bound_relax_factor": 1e-10,
        "diverging_iterates_tol": 1e15,
    }
    options = settings.merged("ipopt", ours)
    start = np.nan_to_num(form.point()) if settings.start is None else settings.start
    if executable:
        work = functools.partial(_run, executable, form, options, start, settings.log, clock)
        found = isolated(work, clock.interrupt, "ipopt", clock) if CAN_FORK else work()
        outcome = found or Outcome(Stop.LIMIT, "killed")
    else:
        from . import ipopt_library

        outcome = ipopt_library.solve(form, options, start, clock)
    if form.second_order and outcome.stop is Stop.INFEASIBLE:
        return replace(outcome, stop=Stop.TROUBLE)  # the violation of such a row has local minima
    return outcome
