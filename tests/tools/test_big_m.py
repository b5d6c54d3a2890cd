"""`audit` and `tighten` against enumeration."""

import itertools

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog
from tools import textbook as book

import mkm_models as mkm
from mkm_models.standard import extract


def random_switches(seed, big_m):
    """Each of three binaries chooses between two half planes. Returns the model, and its optimum for any M."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(-3, 4, size=(3, 2, 2)) + np.array([0.5, 0])
    sides = rng.integers(-4, 2, size=(3, 2))
    cost = rng.normal(size=2).round(2)
    price = rng.normal(size=3).round(2)
    sense = (-1) ** seed
    m = pyo.ConcreteModel()
    m.x = pyo.Var([0, 1], bounds=(-5, 5))
    m.z = pyo.Var(range(3), domain=pyo.Binary)
    total = sum(float(a) * v for a, v in zip([*cost, *price], [*m.x.values(), *m.z.values()]))
    m.cost = pyo.Objective(expr=sense * (total + 7), sense=sense)

    @m.Constraint(range(3), [0, 1])
    def chosen(m, k, value):
        body = sum(float(a) * x for a, x in zip(rows[k, value], m.x.values())) - int(sides[k, value])
        return body <= big_m * m.z[k] if value == 0 else -body >= -big_m * (1 - m.z[k])

    def optimum(limit):
        values = [np.inf]
        for z in itertools.product([0, 1], repeat=3):
            loose = np.array(z)[:, None] != [0, 1]
            found = linprog(cost, rows.reshape(6, 2), (sides + limit * loose).ravel(), bounds=(-5, 5))
            values += [found.fun + price @ z + 7] if found.success else []
        return sense * min(values)

    return m, optimum


@pytest.mark.slow
def test_audit_and_tighten_agree_with_enumeration():
    verdicts = []
    for seed in range(10):
        big_m = [4, 12, 60][seed % 3]
        model, optimum = random_switches(seed, big_m)
        written, true = optimum(big_m), optimum(1e4)
        report = mkm.audit(model)
        verdicts.append(report.cuts_off)
        assert report.cuts_off is (written != pytest.approx(true))
        assert report.big_m.written.tolist() == [big_m] * 6
        assert report.big_m.too_small.any() == report.cuts_off
        if report.cuts_off:
            assert report.better_objective == pytest.approx(true)
        for column in ("needed", "safe") if np.isfinite(true) else ():
            assert optimum(report.big_m[column].to_numpy().reshape(3, 2) + 1e-7) == pytest.approx(true, abs=1e-5)
        solved = mkm.solve(mkm.tighten(model))
        assert solved.objective == (pytest.approx(written, abs=1e-4) if np.isfinite(written) else None)
    assert set(verdicts) == {True, False}


def test_a_quadratic_objective_with_free_variables():
    small, huge = mkm.audit(book.outliers(0, 3, size=6)), mkm.audit(book.outliers(0, 1e7, size=6))
    right = mkm.solve(book.outliers(0, 30, size=6)).objective
    assert (small.cuts_off, small.too_large) == (True, [])
    assert small.better_objective == pytest.approx(right, rel=1e-4) == huge.objective
    assert small.big_m.row[small.big_m.too_small].tolist() == ["above[0]", "above[1]"]
    assert (huge.cuts_off, len(huge.too_large)) == (False, 12)
    assert (huge.big_m.needed <= huge.big_m.safe + 1e-6).all() and huge.big_m.safe.max() < 10


def test_tighten_changes_only_its_copy_and_raises_the_bound():
    model = book.outliers(1, 100, size=6)
    digest = extract(model).digest
    optimum = mkm.solve(model.clone()).objective
    tight = mkm.tighten(model, optimum)
    assert extract(model).digest == digest and model.w.value is None
    assert tight.tightening.big_m.after.max() < 10
    assert -2 < tight.w.lb < tight.w.ub < 2
    assert mkm.solve(tight).objective == pytest.approx(optimum, rel=1e-4)
    assert mkm.solve(tight, relax=True).objective > mkm.solve(model, relax=True).objective + 1
    assert mkm.solve(mkm.tighten(model, time_limit=0)).objective == pytest.approx(optimum, rel=1e-4)
    for too_good in (-1, 0.9 * optimum):
        with pytest.raises(mkm.InputError, match="no feasible point reaches the cutoff"):
            mkm.tighten(model, too_good)
    assert mkm.solve(mkm.tighten(model, 0.9 * optimum, time_limit=0)).status == "infeasible"
    with pytest.raises(mkm.InputError, match="finite number"):
        mkm.tighten(model, float("nan"))


def two_discs(big_m):
    """The point lies in the unit disc at 0 or, if both binaries are 1, in the one at 6."""
    m = pyo.ConcreteModel()
    m.x = pyo.Var(bounds=(-10, 10))
    m.z = pyo.Var([0, 1], domain=pyo.Binary)
    m.near = pyo.Constraint(expr=m.x**2 <= 1 + big_m * m.z[0])
    m.far = pyo.Constraint(expr=(m.x - 6) ** 2 <= 1 + 500 * (2 - m.z[0] - m.z[1]))
    m.both = pyo.Constraint(expr=m.z[0] == m.z[1])
    m.cost = pyo.Objective(expr=m.x, sense=pyo.maximize)
    return m


def test_quadratic_rows_and_rows_with_two_binaries():
    report = mkm.audit(two_discs(35))
    assert (report.cuts_off, report.objective) == (True, pytest.approx(6, abs=1e-4))
    assert report.better_point["x"] == pytest.approx(7, abs=1e-4)
    assert report.big_m.needed.tolist() == pytest.approx([48, 0, 0], abs=1e-3)
    tight = mkm.tighten(two_discs(900))
    assert tight.tightening.big_m.after[0] == pytest.approx(48, abs=0.1)
    assert mkm.solve(tight).objective == pytest.approx(7, rel=1e-4)


def test_an_m_that_hides_an_unbounded_or_a_feasible_model():
    m = book.binaries([0])
    m.t = pyo.Var()
    m.cap = pyo.Constraint(expr=m.t <= 10 * m.x[0])
    m.cost = pyo.Objective(expr=m.x[0] - m.t)
    report = mkm.audit(m)
    assert report.cuts_off is True and report.better_point["t"] > 10
    m.t.bounds = (11, 12)
    report = mkm.audit(m)
    assert (report.cuts_off, report.objective, report.better_objective) == (True, None, pytest.approx(-11))
    assert mkm.audit(m, time_limit=0).cuts_off is None


def test_disjunctions_are_read_with_their_own_m():
    model = book.two_boxes()
    assert mkm.audit(model).cuts_off is False
    assert mkm.solve(mkm.tighten(model)).objective == pytest.approx(-9)
    model.BigM = pyo.Suffix(direction=pyo.Suffix.LOCAL)
    model.BigM[None] = 5
    assert mkm.audit(model).better_objective == pytest.approx(-9)


def test_redundant_rows_can_all_go_together():
    model = book.polytope([[1, 1], [2, 2], [1, 0], [1, -1], [2, 0], [0, 1]], [2, 4, 1.5, 0, 2, 4])
    model.round = pyo.Constraint(expr=model.x[0] ** 2 + model.x[1] ** 2 <= 18.5)
    report = mkm.audit(model)
    assert report.redundant == ["rows[2]", "rows[3]", "rows[5]", "rows[6]", "round"]
    assert report.groups.to_numpy().tolist() == [["rows", 6, 4, 0], ["round", 1, 1, 0]]
    assert (report.cuts_off, len(report.big_m)) == (False, 0)


@pytest.mark.slow
def test_eq_23_loses_its_optimum_and_keeps_it_when_tightened():
    problem = mkm.problem_of("smkm-wine-10-6")
    optimum = mkm.solve(problem).objective
    report = mkm.audit(problem.with_parameters(big_m=1.0), "paper")
    assert report.cuts_off is True
    assert report.better_objective == pytest.approx(optimum, rel=1e-4)
    solved = mkm.solve(mkm.tighten(problem, optimum))
    assert (solved.status, solved.objective) == ("optimal", pytest.approx(optimum, rel=1e-4))
    assert solved.classifier is not None


@pytest.mark.parametrize(("name", "optimum"), [("jobshop_small", 11), ("strip4", 11), ("slay04m", 9859.66)])
def test_published_models_keep_their_optima(name, optimum, shared):
    report = mkm.audit(shared / "data" / "models" / f"{name}.lp")
    assert (report.cuts_off, report.objective) == (False, pytest.approx(optimum, rel=1e-5))
    assert report.proven
    assert report.big_m.safe.max() < 0.6 * report.big_m.written.max()
