"""Copy each formulation's LaTeX into the docs, under its `<!-- maths MODEL FORMULATION -->` marker.

python scripts/sync_docs.py              the mathematics
python scripts/sync_docs.py --figures    also redraw docs/figures, by running the commands that the docs show
"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import mkm_models as mkm
from mkm_models.files import write
from mkm_models.plots.solutions import panels

ROOT = Path(__file__).resolve().parents[1]
MARKER = re.compile(r"(<!-- maths (\S+) (\S+) -->\n)(```math\n.*?```\n)?", re.DOTALL)


# A small instance of each model, with given labels where a model has rows for them.
EXAMPLES = {
    "nmkm": "nmkm-wine-12",
    "lmkm": "iris",
    "svm": "svm-iris",
    "rsvm": "rsvm-14",
    "smkm": "smkm-wine-10-6",
    "s3vm": "s3vm-wine-10-6",
    "l2s3vm": "l2s3vm-wine-10-6",
    "mmc": "mmc-moons-4-14",
}


def latex(model: str, formulation: str) -> str:
    problem = mkm.problem_of(EXAMPLES[model])
    if "k" in problem.parameters():
        problem = problem.with_parameters(k=2)  # few enough subsets for `enumerated`
    return mkm.inspect(problem, formulation, time_limit=0).latex


def synced(text: str) -> str:
    return MARKER.sub(lambda found: f"{found[1]}```math\n{latex(found[2], found[3])}\n```\n", text)


def commands(text: str) -> list[list[str]]:
    """The `mkm` commands in a page's shell blocks."""
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace("\\\n", " ").splitlines()
    lines = [line.removeprefix("python3 scripts/bootstrap.py ") for line in lines]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("mkm ")]


def write_tables(text: str, folder: Path) -> None:
    """The files that a page asks its reader to save."""
    for name, table in re.findall(r'```csv title="(.*?)"\n(.*?)```', text, re.DOTALL):
        write(folder / name, table)


def draw_models() -> None:
    """The two figures that show several models at once."""
    wild, moons, blobs = mkm.generate("outliers", 80), mkm.generate("moons", 80), mkm.generate("gaussians", 80)
    figures = {
        "outliers.png": {
            "svm": mkm.SVM(wild, kernel="linear"),
            "lmkm": mkm.LMKM(wild, 60),
            "rsvm": mkm.RSVM(wild),
        },
        "models.png": {
            "svm": mkm.SVM(moons, 10, gamma=2),
            "lmkm": mkm.LMKM(blobs, 8),
            "nmkm": mkm.NMKM(moons, 16, gamma=4),
            "rsvm": mkm.RSVM(wild),
            "s3vm": mkm.S3VM(blobs.hide_labels(4), balance="mean"),
            "l2s3vm": mkm.L2S3VM(moons.hide_labels(4), 10, 10, gamma=4),
            "smkm": mkm.SMKM(blobs.hide_labels(8), 0.5, k=6),
            "mmc": mkm.MMC(mkm.generate("circles", 80)),
        },
    }
    for name, problems in figures.items():
        panels({title: mkm.solve(problem) for title, problem in problems.items()}, ROOT / "docs/figures" / name)


def draw(text: str) -> None:
    wanted = set(re.findall(r"figures/([\w.-]+)\)", text))
    with tempfile.TemporaryDirectory() as folder:
        write_tables(text, Path(folder))
        for command in commands(text):
            for name in wanted.intersection(command):
                subprocess.run([sys.executable, "-m", "mkm_models", *command], cwd=folder, check=True)
                shutil.copy(Path(folder) / name, ROOT / "docs" / "figures" / name)


if __name__ == "__main__":
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        write(page, text := synced(page.read_text("utf-8")))
        if "--figures" in sys.argv:
            draw(text)
    if "--figures" in sys.argv:
        draw_models()
