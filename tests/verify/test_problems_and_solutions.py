import json
import re
import subprocess

import pytest
from support import blobs, gurobi_reading, highs_reading, near, scip_reading

import mkm_models as mkm


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "instance", "expected"),
    [
        ("nmkm", "nmkm-wine-12", ["literal mirrors the predictions", "paper: Lemma 2 term", "enumerated on ipopt"]),
        ("smkm", "smkm-wine-10-6", ["Eq. 23 as printed is ours + C K M", "paper: big-M", "sos1: relaxation"]),
        ("s3vm", "s3vm-wine-10-6", ["indicator on gurobi", "compact: big-M"]),
        ("svm", "wine", ["dual on highs"]),
    ],
)
def test_formulations_agree(cli, model, instance, expected):
    cut = ["--labelled", 30, "--unlabelled", 0] * (model == "svm")
    cut += ["--solver", "gurobi"] * (model in ("smkm", "s3vm"))  # the other solvers meet them in test_models.py
    code, found, _ = cli("verify", model, instance, *cut, "--json")
    passed = [check["name"] for check in found["checks"] if check["ok"]]
    assert code == 0 and set(expected) <= set(passed), [c for c in found["checks"] if c["ok"] is False]
    assert all(check["detail"] for check in found["checks"] if check["ok"] is None)


@pytest.mark.slow
def test_clusterings_formulations_agree():
    report = mkm.verify_problem(mkm.MMC(blobs(1, 0, 7), gamma=1), solvers=["scip", "clarabel"])
    assert report.ok and "sdp and cuts reach one value" in [check.name for check in report.checks]


def test_a_small_m_is_caught(cli, shared):
    file = shared / "cases" / "heart-20-9.csv"
    code, said, _ = cli("verify", "smkm", file, "--c", 0.5, "--k", 4, "--big-m", 0.5, "--formulation", "paper")
    assert code == 1 and re.search(r"big-M +FAILED.*M cuts off the optimum", said)


def test_comparing_nothing_is_not_ok(cli):
    code, found, _ = cli("verify", "smkm", "smkm-wine-10-6", "--solver", "ipopt", "--json")
    assert (code, found["ok"]) == (1, False)


def write_solution(solver, model_file, path):
    if solver == "scip":
        scip_reading(model_file).writeBestSol(str(path))
    elif solver == "gurobi":
        gurobi_reading(model_file).write(str(path))
    else:
        highs_reading(model_file).writeSolution(str(path), 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("instance", "formulation", "suffix", "solver"),
    [
        ("smkm-wine-10-6", "paper", ".lp", "scip"),
        ("smkm-wdbc-20-10", "strong", ".nl", "scip"),
        ("smkm-wine-10-6", "indicator", ".lp", "scip"),
        ("smkm-wdbc-20-10", "paper", ".lp", "gurobi"),
        ("s3vm-wine-10-6", "paper", ".lp", "scip"),
        ("s3vm-wdbc-20-10", "compact", ".mps", "scip"),
        ("s3vm-wine-10-6", "paper", ".nl", "scip"),
        ("s3vm-wine-norm1", "strong", ".lp", "highs"),
        ("nmkm-wine-12", "literal", ".lp", "gurobi"),
        ("nmkm-wine-12", "dual", ".mps", "highs"),
        ("mmc-circles-12", "compact", ".lp", "gurobi"),
    ],
)
def test_export_solve_elsewhere_and_check(cli, tmp_path, instance, formulation, suffix, solver):
    known = mkm.instances()[instance]
    problem = [known.model, instance]
    assert cli("export", *problem, "--formulation", formulation, "-o", f"m{suffix}")[0] == 0
    write_solution(solver, tmp_path / f"m{suffix}", tmp_path / "m.sol")
    for how in (["--manifest", f"m{suffix}.manifest.json"], ["--formulation", formulation]):
        code, found, _ = cli("check", *problem, "m.sol", *how, "-o", "s.json", "--json")
        assert (code, found["objective"]) == (0, near(known.objective, 2e-4)), found.get("checks", found)
    assert found["labels"] == mkm.solve(mkm.problem_of(instance), formulation).labels
    assert cli("check", *problem, "s.json")[0] == 0


@pytest.mark.program("ipopt")
@pytest.mark.parametrize("either_ipopt", ["executable"], indirect=True)
def test_an_ampl_solution_comes_back_through_the_manifest(cli, either_ipopt):
    options = ["wine", "--k", 9, "--scale", "standard", "--test-size", 0.5, "--seed", 3]
    cli("export", "nmkm", *options, "-o", "m.nl")
    subprocess.run(["ipopt", "m.nl", "-AMPL"], check=True)
    code, found, _ = cli("check", "nmkm", "wine", "m.sol", "--manifest", "m.nl.manifest.json", "--json")
    direct = cli("solve", "nmkm", *options, "--json")[1]
    assert (code, found["objective"], found["labels"]) == (0, near(direct["objective"]), direct["labels"])
    assert "the solution is for a model with" in cli("check", "nmkm", "wine", "m.sol")[2]
    assert (
        "data is not that of"
        in cli("check", "nmkm", "wine", "m.sol", "--manifest", "m.nl.manifest.json", "--seed", 4)[2]
    )


@pytest.mark.parametrize(
    ("pattern", "replacement", "name", "detail"),
    [
        (r"^w\(0\) .*", "w(0) 3", "constraints", "norm"),
        (r"^(d\(\d+\)) .*", r"\1 0.6", "integrality", "d["),
        (r"^(eta\(\d+\)) .*", r"\1 -1", "bounds", "eta["),
        (r"(Objective value =).*", r"\1 1.5", "claimed objective", "model's value"),
    ],
)
def test_a_tampered_solution_is_caught(cli, tmp_path, pattern, replacement, name, detail):
    cli("export", "smkm", "smkm-wdbc-20-10", "-o", "m.lp")
    write_solution("gurobi", tmp_path / "m.lp", path := tmp_path / "m.sol")
    path.write_text(re.sub(pattern, replacement, path.read_text(), count=1, flags=re.MULTILINE))
    code, found, _ = cli("check", "smkm", "smkm-wdbc-20-10", "m.sol", "-o", "s.json", "--json")
    assert code == 1 and not (tmp_path / "s.json").exists()
    assert any(
        check["ok"] is False and check["name"] == name and detail in check["detail"] for check in found["checks"]
    )


@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda s: s.update(objective=s["objective"] - 0.01), "claimed objective"),
        (lambda s: s.update(bound=s["objective"] + 1), "claimed bound"),
        (lambda s: s["point"]["weights"].__setitem__(0, 2.0), "constraints"),
        (lambda s: s["classifier"].update(bias=5.0), "stored classifier and labels"),
        (lambda s: s["data"].update(sha256="0"), "same data"),
    ],
)
def test_our_own_json_can_fail(cli, tmp_path, change, name):
    cli("solve", "smkm", "smkm-wine-10-6", "--scale", "standard", "-o", "s.json")
    assert cli("check", "smkm", "smkm-wine-10-6", "s.json")[0] == 0
    change(record := json.loads((tmp_path / "s.json").read_text()))
    (tmp_path / "s.json").write_text(json.dumps(record))
    code, found, _ = cli("check", "smkm", "smkm-wine-10-6", "s.json", "--json")
    assert code == 1 and name in [check["name"] for check in found["checks"] if check["ok"] is False]
