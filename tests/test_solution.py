"""Saved solutions, and the stored formats of version 1."""

import json
import subprocess

import pandas as pd
import pytest
from support import MKM, ROOT, near

import mkm_models as mkm

FIXTURES = ROOT / "tests" / "fixtures"
IN_A_NEW_PROCESS = "nmkm-iris-knn"


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(IN_A_NEW_PROCESS, marks=pytest.mark.slow),
        *("iris", "svm-iris", "smkm-wine-10-6", "s3vm-wine-10-6", "mmc-circles-12"),
    ],
)
def test_a_saved_solution_predicts_the_same(name, cli, tmp_path):
    instance = mkm.instances()[name]
    data = mkm.read(name).scale("standard")
    solution = mkm.solve(mkm.api.make_problem(instance.model, data, **instance.parameters))
    solution.save(tmp_path / "s.json")
    frame = pd.read_csv(instance.path).drop(columns="label").assign(comment="ignored")
    frame[frame.columns[::-1]].to_csv(tmp_path / "new.csv", index=False)
    words = ["predict", "s.json", "new.csv", "--json"]
    if name == IN_A_NEW_PROCESS:
        said = json.loads(subprocess.run([*MKM, *words], cwd=tmp_path, check=True, capture_output=True).stdout)
    else:
        said = cli(*words)[1]
    assert said["scores"] == near(solution.classifier(data.x), 1e-9)
    assert said["labels"] == solution.names(solution.predict(data.raw)).tolist()
    assert mkm.Solution.load(tmp_path / "s.json").summary() == solution.summary()
    with pytest.raises(mkm.InputError, match="lacks the training data's columns"):
        solution.predict(frame.iloc[:, 1:])


def test_version_1_files_still_open(cli):
    code, found, _ = cli("predict", FIXTURES / "solution-v1.json", "wine", "--json")
    assert (code, found["accuracy"]) == (0, near(0.93077)) and found["scores"][0] == near(-0.49933)
    assert cli("check", "nmkm", "nmkm-wine-12", FIXTURES / "solution-v1.json")[0] == 0
    assert mkm.Certificate.load(FIXTURES / "certificate-v1.json").verify().ok
    manifest = ["--manifest", FIXTURES / "manifest-v1.json"]
    code, found, _ = cli("check", "smkm", "smkm-wine-10-6", FIXTURES / "manifest-v1.sol", *manifest, "--json")
    assert (code, found["objective"]) == (0, near(mkm.instances()["smkm-wine-10-6"].objective))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s.update(version=99), "Upgrade"),
        (lambda s: s.pop("format"), "not a solution file"),
        (lambda s: s.pop("classifier"), "damaged"),
        (lambda s: s["classifier"]["weights"].pop(), "damaged"),
        (lambda s: s["classifier"].update(bias=None), "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(tmp_path, change, message):
    change(record := json.loads((FIXTURES / "solution-v1.json").read_text()))
    (tmp_path / "s.json").write_text(json.dumps(record))
    with pytest.raises(mkm.InputError, match=message):
        mkm.Solution.load(tmp_path / "s.json")


def test_a_function_is_not_saved_but_can_be_given_again(tmp_path):
    solution = mkm.solve(mkm.NMKM(mkm.read("wine"), k=20, kernel=mkm.equivalent_kernel))
    solution.save(path := tmp_path / "s.json")
    with pytest.raises(mkm.InputError, match="Python function"):
        mkm.Solution.load(path).predict("wine")
    assert (mkm.Solution.load(path, mkm.equivalent_kernel).predict("wine") == solution.predict("wine")).all()
