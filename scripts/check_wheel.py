"""Install the package outside the checkout, with no extras, and solve and export each model by instance name.

python scripts/check_wheel.py          from a wheel, which is built from the sdist
python scripts/check_wheel.py --git    from a git URL of this checkout
"""

import json
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CASES = {
    "nmkm": "wine",
    "lmkm": "iris",
    "svm": "svm-iris",
    "rsvm": "rsvm-14",
    "smkm": "smkm-wine-10-6",
    "s3vm": "s3vm-wine-10-6",
    "l2s3vm": "l2s3vm-wine-10-6",
    "mmc": "mmc-circles-12",
}


def run(folder: Path, *command: object) -> str:
    return subprocess.run([*map(str, command)], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel(folder: Path) -> Path:
    run(folder, sys.executable, "-m", "build", "--outdir", folder, ROOT)
    (path,) = folder.glob("*.whl")
    needed = {"mkm_models/py.typed", "mkm_models/_instances/library.json"}
    if absent := needed - set(zipfile.ZipFile(path).namelist()):
        sys.exit(f"the wheel lacks {absent}")
    return path


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = f"git+{ROOT.as_uri()}" if "--git" in sys.argv else wheel(folder)
        venv.create(folder / "env", with_pip=True)
        run(folder, folder / "env/bin/pip", "install", "--quiet", "--no-compile", source)
        mkm = folder / "env/bin/mkm"
        known = {entry["name"]: entry for entry in json.loads(run(folder, mkm, "instances", "--json"))["instances"]}
        for model, instance in CASES.items():
            found = json.loads(run(folder, mkm, "solve", model, instance, "--json"))
            if found["status"] != "optimal" or abs(found["objective"] - known[instance]["objective"]) > 1e-3:
                sys.exit(f"{instance}: {found['status']} at {found['objective']}")
            run(folder, mkm, "export", model, instance, "-o", f"{model}.lp")
            print(f"{model}: solved and exported {instance}")


if __name__ == "__main__":
    main()
