"""The cache of machine code follows the source, and no fault of it ends a run."""

import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT

pytestmark = pytest.mark.slow

CALLER = "from .compiling import compiled\nfrom .callee import number\n@compiled\ndef call():\n    return number()\n"
CALLEE = "from .compiling import inner\nNUMBER = {}\n@inner\ndef number():\n    return NUMBER\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A package with our decorators, and a compiled function that takes a constant from another file."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    (folder := tmp_path / "toy" / "algorithms").mkdir(parents=True)
    shutil.copy(ROOT / "mkm_models" / "methods" / "compiling.py", folder)
    (folder / "caller.py").write_text(CALLER)

    def with_constant(number, **environment):
        (folder / "callee.py").write_text(CALLEE.format(number))
        program = "from toy.algorithms.caller import call; print(call(), sum(call.stats.cache_hits.values()))"
        done = subprocess.run(
            [sys.executable, "-B", "-c", program], cwd=tmp_path, env=os.environ | environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return tuple(map(int, done.stdout.split()))

    return with_constant


def test_a_change_in_an_imported_file_is_compiled_and_damage_is_mended(run, tmp_path):
    assert [run(1), run(1), run(2)] == [(1, 0), (1, 1), (2, 0)]
    for suffix, keep in (("nbc", 0), ("nbi", 40)):
        for path in tmp_path.rglob(f"*.{suffix}"):
            path.write_bytes(path.read_bytes()[:keep])
        assert run(2) == (2, 0)
    assert run(2) == (2, 1)


def test_an_upgrade_whose_code_was_not_written_does_not_load_the_old_code(run, tmp_path):
    run(1)
    old_code = {path: path.read_bytes() for path in tmp_path.rglob("*.nbc")}
    run(22)
    for path in tmp_path.rglob("*.nbc"):  # as if only the new index had reached the disk
        path.unlink()
    for path, code in old_code.items():
        path.write_bytes(code)
    assert run(22) == (22, 0)


def test_it_runs_with_no_folder_for_the_cache(run, tmp_path):
    (blocked := tmp_path / "toy" / "algorithms" / "__pycache__").touch()
    assert run(3, HOME=str(blocked), XDG_CACHE_HOME=str(blocked), NUMBA_CACHE_DIR=str(blocked)) == (3, 0)


def test_a_compiler_that_never_ends_does_not_hold_the_program():
    program = (
        "import threading, mkm_models as mkm, mkm_models.methods.labels.search as s;"
        "s.LabelSearch = lambda *a: threading.Event().wait();"
        "print(mkm.solve(mkm.problem_of('mmc-circles-12'), time_limit=0.1).warnings)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120, check=True)
    assert "still being compiled" in done.stdout
