"""Run the tests in a fresh environment with other versions than those of .venv.

python scripts/other_versions.py lowest                  the oldest Python and dependencies that pyproject.toml allows
python scripts/other_versions.py newest [--python PATH]  the newest Python that the dependencies support

uv finds or fetches the Python. Any further arguments go to pytest.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
KINDS = {"lowest": ("3.11", "lowest-direct"), "newest": ("3.14", "highest")}  # the Python, and uv's resolution


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("--python", help="a version, or the path of an interpreter")
    options, for_pytest = parser.parse_known_args()
    (version, resolution), uv = KINDS[options.kind], [sys.executable, "-m", "uv"]
    with tempfile.TemporaryDirectory() as folder:
        python = Path(folder) / ("Scripts" if os.name == "nt" else "bin") / "python"
        subprocess.run([*uv, "venv", "--python", options.python or version, folder], check=True)
        install = ["pip", "install", "--python", folder, "--resolution", resolution, "--editable", ".[all,test]"]
        subprocess.run([*uv, *install], cwd=ROOT, check=True)
        variables = os.environ | {"NUMBA_CACHE_DIR": folder}
        return subprocess.call([python, "-m", "pytest", *for_pytest], cwd=ROOT, env=variables)


if __name__ == "__main__":
    sys.exit(main())
