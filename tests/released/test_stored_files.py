"""Files that release 03b9bfa wrote, one of each format and model, open whole."""

import json
import shutil

import pytest
from support import ROOT, near

import mkm_models as mkm
from mkm_models.data import library
from mkm_models.study.runner import saved_rows

FOLDER = ROOT / "tests" / "fixtures" / "released"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.solution.json")), ids=lambda path: path.name)
def test_a_solution_predicts_and_checks(cli, path):
    record, instance = json.loads(path.read_text()), path.name.split(".")[0]
    loaded = mkm.Solution.load(path).summary()
    assert all(loaded[name] == record[name] for name in record.keys() & loaded.keys())
    assert cli("predict", path, instance, "--json")[1]["labels"] == record["labels"]
    code, found, _ = cli("check", record["model"], instance, path, "--json")
    assert (code, found["objective"]) == (0, near(record["objective"]))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.manifest.json")), ids=lambda path: path.name)
def test_a_manifest_rebuilds_its_model(cli, path):
    instance = mkm.instances()[path.name.split(".")[0]]
    answer = str(path).replace(".manifest.json", ".sol")
    code, found, _ = cli("check", instance.model, instance.name, answer, "--manifest", path, "--json")
    assert (code, found["objective"]) == (0, near(instance.objective, 2e-4))


@pytest.mark.slow
@pytest.mark.usefixtures("one_worker")
def test_a_journal_gives_its_rows_and_can_be_continued(cli, tmp_path):
    (row,) = saved_rows(FOLDER / "journal.jsonl").values()
    assert row["objective"] == near(mkm.instances()["iris"].objective)
    shutil.copy(FOLDER / "journal.jsonl", tmp_path)
    assert cli("compare", "lmkm", "iris", "--formulation", "paper", "--journal", "journal.jsonl")[0] == 0
    assert row in saved_rows(tmp_path / "journal.jsonl").values()


def test_the_library_keeps_its_instances():
    for name, before in library.read_library(FOLDER / "library.json").items():
        now = mkm.instances()[name]
        assert (now.model, now.file, now.parameters) == (before.model, before.file, before.parameters)
        assert now.objective == near(before.objective) or before.status != "proven"
