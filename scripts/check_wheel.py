"""Install the package outside the checkout, with no extras, and solve and export each model by instance name.

python scripts/check_wheel.py          from a wheel, which is built from the sdist
python scripts/check_wheel.py --git    from a git URL of this checkout
"""

import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INSTANCES = [
    *("wine", "iris", "svm-iris", "rsvm-14"),
    *("smkm-wine-10-6", "s3vm-wine-10-6", "l2s3vm-wine-10-6", "mmc-circles-12"),
]
SOLVE_AND_EXPORT = """
import sys
import mkm_models as mkm

for name in sys.argv[1:]:
    problem = mkm.problem_of(name)
    found = mkm.solve(problem)
    if found.status != "optimal" or abs(found.objective - mkm.instances()[name].objective) > 1e-3:
        sys.exit(f"{name}: {found.status} at {found.objective}")
    mkm.export(problem, f"{name}.lp")
    print(f"{problem.name}: solved and exported {name}")
"""


def run(folder: Path, *command: object) -> str:
    return subprocess.run([*map(str, command)], cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def wheel(folder: Path) -> Path:
    run(folder, sys.executable, "-m", "build", "--installer", "uv", "--outdir", folder, ROOT)
    (path,) = folder.glob("*.whl")
    needed = {"mkm_models/py.typed", "mkm_models/_instances/library.json"}
    if absent := needed - set(zipfile.ZipFile(path).namelist()):
        sys.exit(f"the wheel lacks {absent}")
    return path


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        source = f"git+{ROOT.as_uri()}" if "--git" in sys.argv else wheel(folder)
        venv.create(folder / "env")
        run(folder, sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", folder / "env", source)
        print(run(folder, folder / "env/bin/mkm", "solve", "svm", "svm-iris"))
        print(run(folder, folder / "env/bin/python", "-c", SOLVE_AND_EXPORT, *INSTANCES))


if __name__ == "__main__":
    main()
