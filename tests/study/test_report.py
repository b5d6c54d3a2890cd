"""Files of runs, and the documents that a report makes of them."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from benchmarks import page
from support import ROOT, near

import mkm_models as mkm
from mkm_models.study import shifted_geometric_means, tables
from mkm_models.study.runner import saved_rows

RELEASED = Path(__file__).with_name("released")
NAMES = [
    "NA",
    "007",
    "1.10",
    "=cmd|' /c'!A1",
    "'=x",
    r"\input{x} 5% a_b & $^~#",
    "[x]",
    "é ß α 中 😀",
    "<b>*a*</b>",
    "-",
    "a,b;c",
]


@pytest.fixture
def runs():
    rng = np.random.default_rng(0)
    rows = [
        {"instance": instance, "formulation": name, "solver": "s", "seed": seed, "seconds": rng.uniform(1, 2) * factor}
        for instance in NAMES
        for name, factor in (("_$x^2$ [1]", 1), ("# =a|b", 3))
        for seed in range(2)
    ]
    figures = {"objective": -1.5, "bound": -1.5, "root_bound": -2e-5 - 2, "nodes": 12, "time_limit": 9}
    return mkm.read_runs(pd.DataFrame(rows).assign(status="optimal", root_is_relaxation=True, **figures))


@pytest.mark.slow
def test_a_csv_read_again_gives_the_same_tables_however_it_was_saved(runs, tmp_path):
    mkm.write_table(runs, tmp_path / "runs.csv")
    as_text = pd.read_csv(tmp_path / "runs.csv", dtype=str, keep_default_na=False)
    assert not [cell for cell in as_text.to_numpy().ravel() if cell.startswith(("=", "@", "+"))]
    as_text.to_csv(tmp_path / "numbered.csv")
    european = as_text.assign(seconds=as_text["seconds"].str.replace(".", ","), relax="FALSE")
    european.to_csv(tmp_path / "excel.csv", sep=";", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    expected = mkm.report(runs).markdown()
    for name in ("runs.csv", "numbered.csv", "excel.csv"):
        assert mkm.read_runs(tmp_path / name)["instance"].unique().tolist() == NAMES
        assert mkm.report(tmp_path / name).markdown() == expected


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:-40], "run 44 has"),
        (lambda text: text.replace("mkm-runs 2", "mkm-runs 9"), "Upgrade"),
        (lambda text: text.replace(",-1.5,", ",many,"), "column objective"),
        (lambda text: "a,b\n1,2\n", "no column instance"),
        (lambda text: text.partition("\n")[0], "no runs"),
        (lambda text: '{"format": "mkm-journal"}', "journal"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(runs, tmp_path, change, cause):
    (tmp_path / "runs.csv").write_text(change(tables.csv_of(runs)), "utf-8")
    with pytest.raises(mkm.InputError, match=cause):
        mkm.report(tmp_path / "runs.csv")


def test_merged_runs_are_judged_together_and_counted_once():
    def run(name, **figures):
        row = {
            "instance": "a",
            "formulation": name,
            "solver": "s",
            "status": "feasible",
            "seconds": 1.0,
            "sense": "max",
        }
        return pd.DataFrame([row | {"problem_sha256": "one", "threads": 1} | figures])

    first = mkm.read_runs(run("weak", objective=8.0, bound=9.0, root_bound=15.0))
    second = run("strong", objective=10.0, bound=11.0, root_bound=12.0)
    merged = mkm.read_runs([first, second, first])
    assert first["root_gap"].tolist() == near([7 / 8]) and merged["root_gap"].tolist() == near([0.5, 0.2])
    assert merged["flag"].tolist() == ["claims a bound of 9, but strong on s has a solution of 10", ""]
    other_data = run("strong", objective=10.0, problem_sha256="two")
    assert not any(mkm.read_runs([first, other_data])["flag"])
    tuned = run("strong", objective=10.0, options='{"cuts": 0}')
    assert mkm.report([second, tuned]).summary["contestant"].tolist() == ["strong / s", "strong / s cuts=0"]


def test_a_root_that_was_cut_short_counts_as_the_relaxation():
    runs = pd.DataFrame({"formulation": ["cut short", "with cuts"], "objective": [50.0, 20], "root_bound": [0.0, 15]})
    runs = mkm.read_runs(runs.assign(instance="a", status="feasible", seconds=1.0, relaxation=10.0))
    assert runs["root_gap"].tolist() == near([0.5, 0.25]) and runs["root_is_relaxation"].tolist() == [True, False]


def test_the_files_of_the_last_release_open(tmp_path):
    """The means are those that the release printed for this table."""
    old = pd.read_csv(RELEASED / "runs-0.2.0.csv")
    for source in (RELEASED / "runs-0.2.0.csv", old):
        means = shifted_geometric_means(source)
        assert means[["method", "proven", "cases"]].to_numpy().tolist() == [
            ["compact / scip", 2, 2],
            ["paper / scip", 2, 2],
        ]
        assert means["seconds"].tolist() == pytest.approx([0.12, 0.124], abs=6e-4)
    runs = mkm.read_runs(RELEASED / "runs-0.2.0.csv")
    pd.testing.assert_frame_equal(runs[["k", "objective", "root_gap"]], old[["k", "objective", "root_gap"]], atol=1e-6)
    assert [row["status"] for row in saved_rows(RELEASED / "journal-0.2.0.jsonl").values()] == ["optimal", "refused"]


@pytest.mark.slow
@pytest.mark.program("pdflatex")
def test_the_latex_compiles_and_the_names_stay_text(runs, cli, tmp_path):
    many = pd.concat([runs, *(runs.assign(instance=runs["instance"] + str(copy)) for copy in range(3))])
    mkm.write_table(many, "runs.csv")
    code, found, _ = cli("report", "runs.csv", "-o", "out", "--baseline", "# =a|b", "--json")
    assert (code, found["tests"][0]["winner"]) == (0, "_$x^2$ [1] / s")
    command = [shutil.which("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "report.tex"]
    log = subprocess.run(
        command, cwd=tmp_path / "out", check=True, capture_output=True, text=True, errors="replace"
    ).stdout
    assert "Overfull" not in log and (tmp_path / "out" / "tables" / "instances-2.tex").exists()
    assert r"\textbackslash{}input\{x\} 5\% a\_b \& \$" in (tmp_path / "out" / "tables" / "instances.tex").read_text()
    markdown = (tmp_path / "out" / "report.md").read_text("utf-8")
    assert r"| \<b\>\*a\*\</b\> |" in markdown and r"| # =a\|b / s |" in markdown
    for name in ("profile", "solved", "ratios"):
        figure = (tmp_path / "out" / "figures" / f"{name}.pdf").read_bytes()
        assert b"/MediaBox [ 0 0 244.8 " in figure and b"Type3" not in figure


def test_a_document_of_the_users_is_not_replaced(runs, tmp_path):
    (tmp_path / "report.tex").write_text("my paper")
    with pytest.raises(mkm.InputError, match="not from an earlier report"):
        mkm.report(runs, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my paper"]


def test_users_text_stays_text_in_any_table(tmp_path):
    frame = pd.DataFrame({"name": ["=cmd|' /c'!A1", "\\input{x} 5% a_b & $", "-1"], "value": [-1.5, 1e-9, -np.inf]})
    for suffix in tables.SUFFIXES:
        mkm.write_table(frame, tmp_path / f"t{suffix}")
    assert pd.read_csv(tmp_path / "t.csv")["name"].tolist()[::2] == ["'=cmd|' /c'!A1", "-1"]
    assert r"\textbackslash{}input\{x\} 5\% a\_b \& \$ & " in (tmp_path / "t.tex").read_text()
    assert "=cmd\\|" in (tmp_path / "t.md").read_text()


def test_the_page_of_figures_is_filled_from_a_report(tmp_path):
    rows = [
        {"instance": f"kind {seed}", "formulation": "f", "solver": solver, "status": "optimal", "seconds": seconds}
        for seed in range(3)
        for solver, seconds in (("ours", 2.0**seed), ("peer", 10 * 2.0**seed))
    ]
    found = mkm.report(pd.DataFrame(rows), shift=0)
    copy = Path(shutil.copy(ROOT / "docs" / "performance.md", tmp_path))
    for study in ("switch", "smkm", "balanced", "sizes") * 2:
        page.fill(copy, study, found)
    text = copy.read_text("utf-8")
    assert text.count("| kind | 2.00 | 10.0 (10.0 to 10.0) | 3, 3 |") == 1
    assert text.count("| f / peer | 3 of 3 | 20.0 | 10.0 (10.0 to 10.0) |") == 1
    assert text.count("| kind 2 | proven | 40.0 | - |") == 1
    assert "defaults | 2.00 | 20.0 | 10.0 (10.0 to 10.0) | 3 and 3 of 3 <!-- study smkm --> |" in text
