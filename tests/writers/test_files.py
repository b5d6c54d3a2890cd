"""Our model files, read back by the solvers' own readers."""

import contextlib
import os
import re
import subprocess

import pyomo.environ as pyo
import pytest
import toys
from support import MKM, blobs, formulations, gurobi_reading, highs_reading, near, scip_reading

import mkm_models as mkm
from mkm_models.standard import extract

CANNOT = {toys.nlp: ".lp .mps", toys.switched: ".nl .mps", toys.sdp: ".lp .nl .mps"}


def read_back(model, path):
    kind = extract(model).kind
    values = [scip_reading(path).getObjVal()]
    if path.suffix != ".nl":
        values.append(gurobi_reading(path).ObjVal)
        if kind in ("LP", "MILP", "QP") and not (extract(model).sos or extract(model).indicators):
            values.append(highs_reading(path).getObjectiveValue())
    return values


@pytest.mark.parametrize("suffix", [".lp", ".nl", ".mps"])
@pytest.mark.parametrize("toy", toys.TAKERS)
def test_sense_constant_ranges_and_cross_terms_survive(toy, suffix, tmp_path):
    (model, optimum), path = toy(), tmp_path / f"model{suffix}"
    if suffix in CANNOT.get(toy, ""):
        with pytest.raises(mkm.UnsupportedError, match="cannot hold"):
            mkm.export(model, path)
        assert not list(tmp_path.iterdir())
    else:
        negated = suffix == ".mps" and toy in (toys.lp, toys.milp)
        with pytest.warns(UserWarning, match="negated") if negated else contextlib.nullcontext():
            mkm.export(model, path)
        assert all(value == near(-optimum if negated else optimum) for value in read_back(model, path))


PROBLEMS = {
    "nmkm": lambda: mkm.NMKM(blobs(0, 10), k=3),
    "lmkm": lambda: mkm.LMKM(blobs(0, 10), k=7),
    "svm": lambda: mkm.SVM(blobs(0, 10)),
    "smkm": lambda: mkm.SMKM(blobs(1, 8, 4), 0.5, k=2, balance=2),
    "s3vm": lambda: mkm.S3VM(blobs(1, 8, 4), 1, 0.5),
    "l2s3vm": lambda: mkm.L2S3VM(blobs(1, 4, 4), 1, 0.5),
    "mmc": lambda: mkm.MMC(blobs(2, 2, 4), 2),
}


@pytest.mark.slow
@pytest.mark.parametrize(("name", "formulation"), [(m, f) for m in PROBLEMS for f in formulations(m) if f != "sdp"])
def test_every_formulation_in_every_format(name, formulation, tmp_path):
    model = mkm.build(PROBLEMS[name](), formulation)
    expected = mkm.solve(model.clone(), solver="gurobi").model_objective
    for suffix in (".lp", ".nl", ".mps")[: 1 if formulation == "indicator" else 3]:
        mkm.export(model, path := tmp_path / f"model{suffix}")
        assert all(value == near(expected, 2e-4) for value in read_back(model, path))


def test_a_milp_and_a_relaxation(tmp_path):
    problem = mkm.S3VM(blobs(1, 8, 4), norm=1)
    for relax in (False, True):
        mkm.export(problem, path := tmp_path / "model.lp", relax=relax)
        assert highs_reading(path).getObjectiveValue() == near(mkm.solve(problem, "paper", relax=relax).model_objective)


def test_names_are_readable_and_hostile_ones_harmless(tmp_path):
    mkm.export(PROBLEMS["smkm"](), tmp_path / "model.nl")
    assert {"w(0)", "b", "d(8)", "worst_u(3)"} <= set((tmp_path / "model.col").read_text().split())
    assert {"norm", "margin(0)", "balance", "loss"} <= set((tmp_path / "model.row").read_text().split())
    keys = ["a b", "a_b", "x\nEnd", "1 <= 2:", "é", "\\"]
    m = pyo.ConcreteModel("two\nlines")
    m.x = pyo.Var(keys, bounds={key: (at, None) for at, key in enumerate(keys)})
    m.end, m.inf, m.e1, m.free = (pyo.Var(bounds=(1, 2)) for _ in range(4))
    m.st = pyo.Constraint(expr=m.end + m.inf + m.e1 + m.free >= 5)
    m.min = pyo.Objective(expr=sum(m.x.values()) + m.end + m.inf + m.e1 + m.free)
    for suffix in (".lp", ".mps", ".nl"):
        mkm.export(m, path := tmp_path / f"names{suffix}")
        assert all(value == near(20) for value in read_back(m, path))


@pytest.mark.slow
def test_the_same_bytes_in_another_process(cli, tmp_path):
    arguments = ["export", "smkm", "smkm-wdbc-20-10", "--formulation", "strong", "-o"]
    for name in ("here", "there"):
        (tmp_path / name).mkdir()
    cli(*arguments, "here/model.nl")
    subprocess.run([*MKM, *arguments, "there/model.nl"], check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    here, there = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("here", "there"))
    assert here == there and len(here) == 4


def test_an_export_has_all_triangles(tmp_path):
    mkm.export(mkm.MMC(blobs(0, 0, 7)), path := tmp_path / "model.lp")
    assert [len(re.findall(rf"^{name}\(", path.read_text(), re.MULTILINE)) for name in ("L1", "L2")] == [105, 35]


@pytest.mark.program("csdp")
@pytest.mark.parametrize("case", ["clustering", "labels", "hard margin", "toy"])
def test_csdp_reaches_our_value(case, tmp_path):
    problem = mkm.MMC(blobs(3, 4 * (case == "labels"), 9), c="inf" if case == "hard margin" else 2, gamma=1)
    target, expected = toys.sdp() if case == "toy" else (problem, mkm.solve(problem, "sdp").bound)
    mkm.export(target, path := tmp_path / "model.dat-s")
    said = subprocess.run(["csdp", path], capture_output=True, text=True, check=False).stdout
    assert float(re.search(r"Dual objective value: (\S+)", said)[1]) == near(expected, 1e-3)
