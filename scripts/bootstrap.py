"""Run a command in the project's own virtual environment, which is created in .venv on first use.

python3 scripts/bootstrap.py mkm solve nmkm wdbc     installs the package
python3 scripts/bootstrap.py pytest                  installs the `dev` extra too, as does any other command
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = ROOT / ".venv"
PROGRAMS = HOME / ("Scripts" if os.name == "nt" else "bin")


def install(extra: str) -> None:
    state = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamps = {name: HOME / f"installed{name}" for name in ("", "[dev]")}
    if any(stamps[name].exists() and stamps[name].read_text() == state for name in {extra, "[dev]"}):
        return
    print(f"Installing mkm-models{extra} in {HOME}; this takes a minute or two, once.", file=sys.stderr)
    if not (PROGRAMS / "pip").exists():
        venv.create(HOME, with_pip=True)
    pip = [str(PROGRAMS / "python"), "-m", "pip", "install", "--quiet", "--editable", f".{extra}"]
    if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's message is above.")
    stamps[extra].write_text(state)


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036 - this script runs before anything has checked the version
        sys.exit("mkm-models needs Python 3.11 or newer.")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    install("" if sys.argv[1] == "mkm" else "[dev]")
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"
    command = [str(PROGRAMS / sys.argv[1]), *sys.argv[2:]]
    return subprocess.call(command) if os.name == "nt" else os.execv(command[0], command)


if __name__ == "__main__":
    sys.exit(main())
