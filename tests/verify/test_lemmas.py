import json
from fractions import Fraction

import numpy as np
import pyomo.environ as pyo
import pytest
from support import ALL_SOLVERS, near, scip_reading

import mkm_models as mkm
from mkm_models.verify import lemma_models


@pytest.mark.slow
@pytest.mark.parametrize("solver", ALL_SOLVERS)
def test_the_example_and_the_suite(cli, solver):
    code, found, _ = cli("verify", "lemmas", "--values", "3,1,4,1,5", "--k", 2, "--solver", solver, "--json")
    assert (code, found["ok"], found["value"]) == (0, True, 9)
    assert [check["name"] for check in found["checks"] if not check["ok"]] == ["Eq. 12's multipliers solve Eq. 11"] * (
        solver == "scip"
    )
    code, found, _ = cli("verify", "lemmas", "--solver", solver, "--json")
    assert code == 0 and len(found["checks"]) == 13 and all(check["ok"] for check in found["checks"])


def _s_nonnegative(block):
    block.s.setlb(0)


def _u_free(block):
    block.u.domain = pyo.Reals


BREAKS = {
    "primal feasibility": lambda build, values, k: (build(values, k), _s_nonnegative),
    "dual feasibility": lambda build, values, k: (build(values, k), _u_free),
    "equal values": lambda build, values, k: (build(values, k + 1), None),
    "complementary slackness": lambda build, values, k: (build([-value for value in values], k), None),
}


@pytest.mark.parametrize("broken", BREAKS)
@pytest.mark.parametrize("name", ["eq12", "eq14"])
def test_a_broken_model_is_caught_and_named(cli, monkeypatch, name, broken):
    build = getattr(lemma_models, name)

    def wrong(values, k):
        model, change = BREAKS[broken](build, values, k)
        change and change(getattr(model, "worst", model))
        return model

    monkeypatch.setattr(lemma_models, name, wrong)
    code, found, _ = cli("verify", "lemmas", "--values=3,-1,-4,-2,-5", "--k", 3, "--json")
    failed = {check["name"]: check["detail"] for check in found["checks"] if check["ok"] is False}
    assert code == 1 and f"Eq. {name[2:]}: {broken}" in failed
    assert "the model is wrong" in " ".join(failed.values())


def test_a_solvers_error_is_not_a_failed_lemma(monkeypatch):
    value = mkm.standard.Form.value
    monkeypatch.setattr(mkm.standard.Form, "value", lambda form, x: value(form, x) + 0.01)
    assert "the solver is at fault" in mkm.verify_lemmas([3, 1, 4], 2).failed[0].detail


@pytest.mark.parametrize("field", ["values", "z", "u", "s", "theta", "k"])
def test_a_certificate_is_saved_and_tampering_caught(cli, tmp_path, monkeypatch, field):
    assert cli("verify", "lemmas", "--values", "0.1,7,-3,2", "--k", 2, "--certificate", "c.json")[0] == 0
    monkeypatch.setattr(mkm.solvers, "run", None)
    code, said, _ = cli("verify", "lemmas", "--certificate", "c.json")
    assert code == 0 and "proves this instance" in said
    record = json.loads((tmp_path / "c.json").read_text())
    holder, key = (record[field], 1) if isinstance(record[field], list) else (record, field)
    holder[key] = 3 if field == "k" else str(Fraction(holder[key]) + Fraction(1, 10**30))
    (tmp_path / "c.json").write_text(json.dumps(record))
    code, said, _ = cli("verify", "lemmas", "--certificate", "c.json")
    assert code == 1 and "FAILED" in said


@pytest.mark.slow
def test_a_large_certificate():
    values = np.random.default_rng(0).normal(size=10_000)
    report = mkm.Certificate.of(values, 3000).verify()
    assert report.ok and report.value == near(np.sort(values)[-3000:].sum())


def test_the_lps_can_be_exported(cli, tmp_path):
    assert cli("verify", "lemmas", "--values", "3,1,4,1,5", "--k", 2, "--export", "lps")[0] == 0
    assert [scip_reading(tmp_path / "lps" / f"eq{n}.lp").getObjVal() for n in (11, 12, 14, 16)] == near([9, 9, 9, 0])


def users_model(use):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(3), bounds={0: (1, 2), 1: (2, 4), 2: (0, 1)})
    m.worst, m.risk = mkm.sum_largest(m.x, 2), pyo.Var()
    m.worst.u.setub(50)
    m.worst.s.setub(50)
    total = m.worst.total
    if "through" in use:
        m.link, total = pyo.Constraint(expr=m.risk == 2 * total), m.risk / 2
    if "above" in use or "below" in use:
        m.limit = pyo.Constraint(expr=total <= 5 if "above" in use else total >= 5)
        m.goal = pyo.Objective(expr=sum(m.x.values()), sense=pyo.maximize if "above" in use else pyo.minimize)
    else:
        m.goal = pyo.Objective(expr=total, sense=pyo.maximize if "maximised" in use else pyo.minimize)
    return m


@pytest.mark.parametrize("how", ["", " through a variable"])
@pytest.mark.parametrize(
    ("use", "cause"),
    [("minimised", None), ("above", None), ("maximised", "goal maximises"), ("below", "limit bounds it from below")],
)
def test_the_block_in_a_users_model(use, cause, how):
    model = users_model(use + how)
    assert not mkm.verify_block(model).ok  # not solved yet
    mkm.solve(model)
    report = mkm.verify_block(model)
    assert report.ok if cause is None else cause in report.failed[0].detail
