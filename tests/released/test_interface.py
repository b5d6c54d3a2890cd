"""What release 03b9bfa promised: names, parameters, flags, JSON fields and the names inside each model.

`tests/fixtures/released/interface.json` is what these functions gave at that commit. Things may be added, never taken.
"""

import importlib
import inspect
import json

import pyomo.environ as pyo
import pytest
import typer
from support import ROOT, blobs

import mkm_models as mkm
from mkm_models.cli.app import app

RELEASED = ROOT / "tests" / "fixtures" / "released" / "interface.json"
MODULES = ["mkm_models", "mkm_models.estimators", "mkm_models.blocks", "mkm_models.study"]
METHODS = {
    "Dataset": "split hide_labels with_test scale",
    "Solution": "predict decision_function save load names",
    "Certificate": "of verify save load",
    "MMC": "objective point_with",
    "SMKM": "objective",
}
UNSET = {  # these default to None, so that a value which the user gives can be told from none
    "mkm_models.estimators.LinearMKMClassifier": {"k"},
    "mkm_models.estimators.NMKMClassifier": {"k", "nonnegative"},
    "mkm_models.estimators.S3VMClassifier": {"c2"},
}
LOGICAL = "compact strong gdp-bigm gdp-hull sos1 indicator"
MODELS = {
    "nmkm": (lambda: mkm.NMKM(blobs(0, 4), 2), "paper literal dual enumerated"),
    "lmkm": (lambda: mkm.LMKM(blobs(0, 4), 2), "paper dual enumerated"),
    "svm": (lambda: mkm.SVM(blobs(0, 4)), "primal dual"),
    "hard svm": (lambda: mkm.SVM(blobs(0, 4), "inf"), "primal dual"),
    "smkm": (lambda: mkm.SMKM(blobs(0, 4, 2), 0.5, k=2), f"paper enumerated {LOGICAL}"),
    "balanced smkm": (lambda: mkm.SMKM(blobs(0, 4, 2), 0.5, 1, k=2), f"paper enumerated {LOGICAL}"),
    "s3vm": (lambda: mkm.S3VM(blobs(0, 4, 2)), f"paper {LOGICAL}"),
    "balanced 1-norm s3vm": (lambda: mkm.S3VM(blobs(0, 4, 2), balance=1, norm=1), f"paper {LOGICAL}"),
    "mmc": (lambda: mkm.MMC(blobs(0, 2, 2)), "triangle compact sdp cuts"),
    "hard mmc": (lambda: mkm.MMC(blobs(0, 0, 4), "inf"), "triangle compact sdp"),
}
COMMANDS = [
    "solve s3vm s3vm-wine-10-6 -o s.json",
    "export smkm smkm-wine-10-6 -o m.lp",
    "predict s.json wine",
    "check s3vm s3vm-wine-10-6 s.json",
    "verify lemmas --values 1,2 --k 1",
    "inspect smkm smkm-wine-10-6",
    "compare lmkm iris --formulation dual",
    "tune lmkm iris --grid k=20,30 --folds 2",
    "solvers",
    "instances",
]


def parameters(function):
    """[name, may it be given by position, its default] for each parameter."""
    if isinstance(function, type) and issubclass(function, Exception):
        return []
    return [
        [name, item.kind is item.POSITIONAL_OR_KEYWORD, None if item.default is item.empty else repr(item.default)]
        for name, item in inspect.signature(function).parameters.items()
    ]


def signatures():
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            if callable(getattr(module, name)):
                found[f"{module.__name__}.{name}"] = parameters(getattr(module, name))
    for owner, names in METHODS.items():
        found |= {f"{owner}.{name}": parameters(getattr(getattr(mkm, owner), name)) for name in names.split()}
    return found


def flags():
    commands = typer.main.get_command(app).commands
    return {name: [f for p in command.params for f in p.opts + p.secondary_opts] for name, command in commands.items()}


def names_in(model, folder):
    components = {c.name: c.ctype.__name__ for c in model.component_objects() if "_pyomo" not in c.name}
    if hasattr(model, "schur"):
        return {"components": components, "columns": [v.name for v in model.component_data_objects(pyo.Var)]}
    mkm.export(model, folder / "m.lp")
    manifest = json.loads((folder / "m.lp.manifest.json").read_text())
    if manifest["formulation"] == "indicator":
        return {"components": components, "columns": manifest["shape"]["names_sha256"]}
    mkm.export(model, folder / "m.nl")
    return {"components": components, "columns": (folder / "m.col").read_text().split()}


def fields(record, prefix=""):
    found = set()
    for name, value in record.items():
        found.add(prefix + name)
        first = value[0] if isinstance(value, list) and value else value
        if isinstance(first, dict) and name not in ("record", "variables", "ranges"):
            found |= fields(first, f"{prefix}{name}.")
    return found


@pytest.fixture(scope="module")
def released():
    return json.loads(RELEASED.read_text())


def test_every_released_call_still_binds(released):
    now = signatures()
    for name, before in released["signatures"].items():
        by_position = [item[0] for item in before if item[1]]
        assert [item[0] for item in now[name] if item[1]][: len(by_position)] == by_position, name
        defaults = {item[0]: item[2] for item in now[name]}
        changed = {key for key, _, default in before if default is not None and defaults[key] != default}
        assert changed == UNSET.get(name, set()) and all(defaults[key] == "None" for key in changed), name
        added = defaults.keys() - {item[0] for item in before}
        assert len(added) == len(defaults) - len(before) and all(defaults[key] is not None for key in added), name


def test_every_released_flag_is_there(released):
    now = flags()
    assert all(set(before) <= set(now[command]) for command, before in released["flags"].items())


@pytest.mark.parametrize("case", MODELS)
def test_components_and_exported_variables_keep_their_names(released, case, tmp_path):
    make, formulations = MODELS[case]
    for formulation in formulations.split():
        before, now = released["models"][f"{case}: {formulation}"], names_in(mkm.build(make(), formulation), tmp_path)
        assert before["components"].keys() <= now["components"].keys(), formulation
        changed = {name for name, kind in before["components"].items() if now["components"][name] != kind}
        assert changed <= {"worst.k"}, formulation  # an Expression where K is mutable; its value reads the same
        assert before["columns"] == now["columns"], formulation


@pytest.mark.slow
@pytest.mark.usefixtures("one_worker")
def test_every_released_json_field_is_there(released, cli):
    for command in COMMANDS:
        code, record, _ = cli(*command.split(), "--json")
        assert code == 0 and set(released["fields"][command]) <= fields(record), command
