"""The manual's own family, installed as another package; and `check_family`, on right families and wrong ones."""

import json
import os
import re
import subprocess
from dataclasses import replace

import pytest
from support import FAMILIES, MKM, blobs, manual_family, near, scip_reading
from sync_docs import EXAMPLES

import mkm_models as mkm
from mkm_models.extend import check_family

IRIS = ["sparse", "iris", "--tau", 2]


@pytest.fixture
def installed(tmp_path):
    """Runs `mkm` beside a package that has the metadata which pip would write."""
    (info := tmp_path / "site" / "sparse-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: sparse\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[mkm_models.families]\nsparse = sparse\n")
    (tmp_path / "site" / "sparse.py").write_text(manual_family())
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(info.parent), os.environ.get("PYTHONPATH", "")])}

    def run(*words):
        done = subprocess.run([*MKM, *map(str, words), "--json"], cwd=tmp_path, env=variables, capture_output=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.mark.slow
def test_an_installed_family_needs_no_plugin(installed):
    assert installed("solve", *IRIS)["status"] == "optimal"


@pytest.mark.slow
@pytest.mark.usefixtures("one_worker")
def test_an_outside_family_has_every_command(cli, tmp_path):
    (tmp_path / "sparse.py").write_text(manual_family())

    def run(*words):
        code, found, _ = cli(*words, *["--plugin", "sparse.py"] * (words[0] != "predict"), "--json")
        assert code == 0, found
        return found

    assert set(re.findall(r"from (mkm_models\S*)", manual_family())) == {
        "mkm_models",
        "mkm_models.blocks",
        "mkm_models.extend",
    }
    found = run("solve", *IRIS, "-o", "s.json", "--plot", "p.png")
    assert (found["status"], found["parameters"]["tau"]) == ("optimal", 2) and (tmp_path / "p.png").exists()
    assert run("predict", "s.json", "iris")["labels"] == found["labels"]
    run("export", *IRIS, "-o", "m.lp")
    (reader := scip_reading(tmp_path / "m.lp")).writeBestSol(str(tmp_path / "m.sol"))
    assert reader.getObjVal() == near(found["objective"])
    assert run("check", "sparse", "iris", "m.sol", "--manifest", "m.lp.manifest.json")["ok"]
    assert run("verify", *IRIS, "--solver", "gurobi")["ok"]
    assert run("inspect", *IRIS)["relaxation"] < found["objective"]
    assert run("tune", "sparse", "iris", "--folds", 2)["best"]["tau"] in (0.1, 1)
    free, priced = run("compare", "sparse", "iris", "--sweep", "tau=0,2")["rows"]
    plain_svm = mkm.solve(mkm.SVM(mkm.read("iris"), kernel="linear")).objective
    assert [free["objective"], priced["objective"]] == near([plain_svm, found["objective"]])


@pytest.mark.slow
@pytest.mark.usefixtures("one_worker")
def test_a_journal_does_not_outlive_an_edit_of_the_family(cli, tmp_path):
    objectives = []
    for source in (manual_family(), re.sub(r"(self|m)\.tau \*", r"2 * \1.tau *", manual_family())):
        (tmp_path / "sparse.py").write_text(source)
        _, found, _ = cli("compare", *IRIS, "--plugin", "sparse.py", "--journal", "runs.jsonl", "--json")
        objectives.append(found["rows"][0]["objective"])
    assert objectives[1] > objectives[0] + 1


@pytest.mark.slow
@pytest.mark.parametrize("model", EXAMPLES)
def test_our_families_keep_the_contract(model):
    problem = mkm.problem_of(EXAMPLES[model])
    problem = problem.with_parameters(k=2) if "k" in problem.parameters() else problem
    rows = range(6) if model == "mmc" else [*range(4), *range(-3, 0)]
    report = check_family(replace(problem, data=problem.data.take(list(rows))))
    assert report.ok, report.failed


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("m.c * sum(m.xi.values())", "2 * m.c * sum(m.xi.values())"),
        ("y[n] * f[n]", "-y[n] * f[n]"),
        ("round(), m.b.value)", "round(), 0.0)"),
        ("class NormBound(Cutoff):", "class NormBound(Cutoff):\n    doubt = lambda *anything: None"),
    ],
)
def test_a_wrong_family_fails(right, wrong):
    assert right in manual_family()
    exec(manual_family().replace(right, wrong), {"__name__": "example"})
    assert not check_family(FAMILIES["sparse"].problem(blobs(0, 16), 3.0, 0.1)).ok
