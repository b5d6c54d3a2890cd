"""Archives: what they hold, what they leave out, and running them again."""

import functools
import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from support import ROOT, manual_family, near

import mkm_models as mkm
from mkm_models.core.registry import FAMILIES
from mkm_models.study import privacy

pytestmark = pytest.mark.usefixtures("one_worker")
KEY = "a1b2-c3d4-e5f6"
PRICES = np.array([3.0, 5.0, 4.0])
MODELS = """
import json
from pathlib import Path

import pyomo.environ as pyo
import rooms

def cover(path):
    Path("ran").touch()
    print("reading", Path(path).resolve(), "\\nwith WLSSecret", "x" * 9)
    costs = json.loads(path.read_text())
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(len(costs)), domain=pyo.Binary)
    m.enough = pyo.Constraint(expr=sum(m.x.values()) >= rooms.wanted())
    m.cost = pyo.Objective(expr=sum(c * m.x[j] for j, c in enumerate(costs)))
    return m
"""


@dataclass(frozen=True)
class Shop:
    stock: pd.DataFrame
    budget: float

    def weight(self, item):
        return self.stock["weight"].iloc[item] * power_of_two(1)


@functools.cache
def power_of_two(exponent):
    return 2 * power_of_two(exponent - 1) if exponent else 1


def packing(shop, bonus=0.0):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(3), domain=pyo.Binary)
    m.room = pyo.Constraint(expr=sum(shop.weight(j) * m.x[j] for j in m.x) <= shop.budget)
    m.value = pyo.Objective(expr=bonus + sum(PRICES[j] * m.x[j] for j in m.x), sense=pyo.maximize)
    return m


def texts_of(folder):
    return {path: path.read_text("utf-8", "replace") for path in Path(folder).rglob("*") if path.is_file()}


def moved(folder, monkeypatch, tmp_path_factory):
    """Into another folder, with nothing left of the one that it was made in."""
    made_in, elsewhere = Path.cwd(), tmp_path_factory.mktemp("referee")
    for path, text in texts_of(folder).items():
        assert not re.search("|".join(map(re.escape, [str(made_in), str(ROOT), KEY, "x" * 9])), text), path
    shutil.move(folder, elsewhere / "got")
    monkeypatch.chdir(elsewhere)
    shutil.rmtree(made_in)
    return Path("got")


@pytest.mark.slow
def test_the_users_code_is_shown_and_runs_only_when_asked(cli, monkeypatch, tmp_path_factory):
    Path("models.py").write_text(MODELS)
    Path("rooms.py").write_text("def wanted():\n    return int(open('wanted.txt').read())\n")
    Path("wanted.txt").write_text("2")
    Path("a.json").write_text("[4, 1, 7, 2]")
    options = ["--solver", "scip", "--solver", "gurobi", "--option", f"gurobi:CloudSecretKey={KEY}"]
    rows = cli("compare", "models.py:cover", Path("a.json").resolve(), *options, "--archive", "out", "--json")[1][
        "rows"
    ]
    assert rows[0]["objective"] == near(3) and KEY not in Path("out.jsonl").read_text() + json.dumps(rows)
    assert mkm.solve(mkm.read_model("out/models/cover/a.json.lp")).objective == near(3)
    assert "SCIP Status" in Path("out", pd.read_csv("out/results/runs.csv")["log"][0]).read_text()
    assert re.search(r"^pyscipopt==\d", Path("out/requirements.txt").read_text(), re.MULTILINE)
    folder = moved("out", monkeypatch, tmp_path_factory)

    code, shown, _ = cli("replicate", folder)
    assert (
        code == 1
        and "--run-code" in shown
        and "def cover(path)" in shown
        and "def wanted()" in shown
        and not list(Path().rglob("ran"))
    )
    found = cli("replicate", folder, "--run-code", "--json")[1]
    assert [(row["objective"], row["status"]) for row in found["agreement"]] == [(near(3), "optimal")] * 2

    (folder / "scripts" / "rooms.py").write_text("def wanted():\n    return 3\n")
    changed = mkm.replicate(folder, run_code=True)
    assert (
        not changed.ok
        and changed.changed == ["scripts/rooms.py"]
        and set(changed.agreement["objectives"]) == {"differs"}
    )
    (folder / "data" / "a.json").write_text("[4, 1, 7, 3]")
    code, _, message = cli("replicate", folder, "--run-code")
    assert code == 2 and "data/a.json" in message and "wanted.txt" not in message


@pytest.mark.slow
def test_closures_lambdas_classes_and_tables_come_back(monkeypatch, tmp_path_factory):
    shops = {
        f"shop {budget}": Shop(pd.DataFrame({"weight": [1, 2, 2]}, index=list("abc")), budget) for budget in (6, 8)
    }
    builders = {"plain": packing, "partial": functools.partial(packing, bonus=0.0)}
    builders |= {f"lambda {n}": (lambda shop, n=n: packing(shop, bonus=n * 1e-9)) for n in (1, 2)}
    runs = mkm.compare(shops, builders, ["highs"], archive="out")
    assert runs["objective"].tolist() == near([8] * 4 + [9] * 4)
    found = mkm.replicate(moved("out", monkeypatch, tmp_path_factory), run_code=True)
    assert found.ok and found.runs["objective"].tolist() == runs["objective"].tolist() and len(found.ranking) == 4
    assert not any("def test_" in code for code in found.code.values())


@pytest.mark.slow
def test_an_archive_of_our_problems_and_of_model_files_holds_no_code(monkeypatch, tmp_path_factory):
    mkm.export(mkm.problem_of("s3vm-wine-10-6"), "m.mps")
    weighted = mkm.from_arrays(np.random.default_rng(0).normal(size=(12, 2)), [0, 1] * 6, sample_weight=range(1, 13))
    instances = {
        "wine": mkm.S3VM(mkm.read("wine").hide_labels(8, 4).scale("minmax"), positives=(1, 3)),
        "weighted": mkm.SVM(weighted.hide_labels(10), c=np.inf, kernel="rbf", gamma=9),
        str(Path("m.mps").resolve()): "m.mps",
        "in memory": packing(Shop(pd.DataFrame({"weight": [1, 2, 2]}), 6)),
    }
    for name, family in FAMILIES.items():
        monkeypatch.setattr(family, "formulations", dict(list(family.formulations.items())[:1]), name)
    runs = mkm.compare(instances, solvers=["scip"], archive="out")
    found = mkm.replicate(moved("out", monkeypatch, tmp_path_factory))
    assert found.ok and not found.code and set(runs["status"]) == {"optimal"}
    same = ["parameters", "unlabelled_accuracy", "test_accuracy"]
    assert found.runs[same].equals(runs[same]) and found.runs["data_sha256"][:3].equals(runs["data_sha256"][:3])


@pytest.mark.slow
def test_a_plugin_is_held_whole_and_a_registration_by_its_functions(cli, monkeypatch, tmp_path_factory):
    Path("sparse.py").write_text(manual_family(), "utf-8")
    assert cli("compare", "sparse", "smkm-wine-10-6", "--plugin", "sparse.py", "--archive", "out/family")[0] == 0
    mkm.register_formulation("smkm", "mine", lambda problem: mkm.build(problem, "compact"))
    mkm.compare(mkm.problem_of("smkm-wine-10-6"), ["mine"], archive="out/formulation")
    del FAMILIES["sparse"], FAMILIES["smkm"].formulations["mine"]
    folder = moved("out", monkeypatch, tmp_path_factory)
    assert mkm.replicate(folder / "family").code == {"scripts/sparse.py": manual_family()} and "sparse" not in FAMILIES
    for name in ("family", "formulation"):
        found = mkm.replicate(folder / name, run_code=True)
        assert found.ok and found.runs["status"].tolist() == ["optimal"]


def test_what_cannot_be_archived_is_refused_before_any_run(tmp_path):
    def with_path(instance):
        return open("/tmp/data/costs.txt")

    def with_key(instance):
        return {"WLSSecret": "0123-4567"}

    Path("mine").mkdir()
    Path("mine/README.md").write_text("keep")
    for function, folder, cause in [
        (with_path, "a", "line 2 has an absolute path"),
        (with_key, "a", "line 2 has a licence key"),
        (eval("lambda instance: None"), "a", "needs the source"),
        (packing, "mine", "not empty"),
    ]:
        with pytest.raises(mkm.InputError, match=cause):
            mkm.compare([1], [function], archive=folder, journal="j.jsonl")
    assert texts_of(tmp_path) == {tmp_path / "mine" / "README.md": "keep"}


def test_a_definition_cannot_call_or_read_anything_unseen():
    mkm.export(packing(Shop(pd.DataFrame({"weight": [1, 2, 2]}), 6)), "m.lp")
    mkm.compare("m.lp", solvers=["highs"], archive="out")
    record = json.loads(Path("out/study.json").read_text())
    record["instances"][0]["is"] = {"kind": "object", "recipe": [{"kind": "import", "name": "os:mkdir"}, ["made"]]}
    Path("out/study.json").write_text(json.dumps(record))
    found = mkm.replicate("out")
    assert found.runs is None and "os:mkdir" in repr(found) and not Path("made").exists()
    record["instances"][0]["is"] = {"kind": "model file", "file": "../m.lp"}
    Path("out/study.json").write_text(json.dumps(record))
    with pytest.raises(mkm.InputError, match="outside"):
        mkm.replicate("out")
    with pytest.raises(mkm.InputError, match=r"was edited \(study.json\)"):
        mkm.compare("m.lp", solvers=["highs"], archive="out")


def test_a_log_loses_its_paths_and_keys_and_nothing_else():
    kept = "limits/nodes = 3; 1/2/3 rows; a / b; https://example.org/a/b"
    log = f"Set parameter LicenseID to value 1234567\nread /home/me/a.lp and C:\\Users\\me\\b.lp\nkey {KEY}\n{kept}"
    assert privacy.public_log(log, [KEY]) == f"(a line is left out)\nread a.lp and b.lp\nkey (not shown)\n{kept}"
