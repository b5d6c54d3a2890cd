"""A built model carries its doubts wherever it is used: in another family, a copy, a file, or a tightened form."""

import json
import pickle
from dataclasses import dataclass

import pyomo.environ as pyo
import pytest
from support import blobs, near, scip_reading, semi_optimum

import mkm_models as mkm
from mkm_models import extend

DATA = blobs(5, 8, 4)


@dataclass(frozen=True, eq=False, repr=False)
class Contrary(extend.Problem):
    """An S3VM whose unlabelled rows must all be negative. It does not derive from S3VM."""

    name = "contrary"
    supervised = False

    def classifier(self, point):
        return extend.Classifier(point.weights, point.bias)

    def objective(self, point):
        return plain(self.data).objective(point)


def plain(data):
    return mkm.S3VM(data, c1=10, c2=0.5)


def all_negative(model):
    model.all_negative = pyo.Constraint(expr=sum(model.d.values()) == 0)
    return model


def inside_another(model):
    outer = pyo.ConcreteModel()
    outer.inner = all_negative(model)
    return outer


def contrary(inner, wrap=all_negative):
    formulation = extend.Formulation("mine", lambda problem: wrap(mkm.build(plain(problem.data), inner)))
    extend.register_family(extend.Family(Contrary, [formulation]))
    return Contrary(DATA)


@pytest.fixture(scope="module")
def optimum():
    return semi_optimum(plain(DATA), allowed=lambda labels: max(labels) < 0)


@pytest.mark.parametrize("wrap", [all_negative, inside_another])
@pytest.mark.parametrize(("inner", "solver"), [("strong", None), ("paper", "switch")])
def test_a_family_that_adds_a_row_gets_the_true_optimum(inner, solver, wrap, optimum):
    problem = contrary(inner, wrap)
    for target in (problem, mkm.build(problem).clone()):
        solution = mkm.solve(target, solver=solver)
        assert (solution.status, solution.objective) == ("optimal", near(optimum))
        assert (solution.model_name, solution.formulation) == ("contrary", "mine")


def test_a_file_that_would_lack_the_optimum_is_refused(tmp_path, optimum):
    with pytest.raises(mkm.InputError, match="would lack the optimum"):
        mkm.export(contrary("strong"), tmp_path / "m.lp")
    assert not list(tmp_path.iterdir())
    with pytest.warns(UserWarning, match="may cut off"):
        mkm.export(contrary("compact"), tmp_path / "m.lp")
    assert scip_reading(tmp_path / "m.lp").getObjVal() == near(optimum)


def test_an_edited_model_is_exported_and_inspected_with_its_doubts(tmp_path):
    model = pickle.loads(pickle.dumps(all_negative(mkm.build(plain(DATA), "strong"))))
    with pytest.warns(UserWarning, match="`strong` of s3vm.*may cut off"):
        _, manifest = mkm.export(model, tmp_path / "m.lp")
    assert "may cut off" in json.loads(manifest.read_text())["doubts"][0]
    assert "may cut off" in mkm.inspect(model, time_limit=0).warnings[0]


def test_a_wrapper_with_a_constant_of_its_own_is_not_trusted_after_a_change():
    def limited(problem, bounds):
        model = mkm.build(problem, "compact")
        model.short = pyo.Constraint(expr=model.w[0] <= bounds.radius)
        return model

    mkm.register_formulation("s3vm", "limited", limited)
    model = mkm.build(plain(DATA), "limited")
    assert mkm.solve(model).status == "optimal"
    model.long = pyo.Constraint(expr=model.w[0] >= 100)
    solution = mkm.solve(model)
    assert solution.status == "unknown" and "constants of its own" in solution.warnings[0]


def test_a_tightened_model_is_proven_until_it_is_changed():
    problem = plain(DATA)
    model = mkm.tighten(mkm.build(problem, "compact"))
    solution = mkm.solve(model.clone())
    assert (solution.status, problem.objective(solution.point)) == ("optimal", near(semi_optimum(problem)))
    changed = mkm.solve(all_negative(model))
    assert changed.status in ("feasible", "unknown") and "tightened" in changed.warnings[0]


def with_lazy_margins():
    """The labelled rows' margins are lazy, so that the model alone has a lower optimum."""

    def build(problem):
        model = mkm.build(problem, "compact")
        model.margin.deactivate()
        model.in_use = pyo.Constraint(expr=sum(model.eta.values()) >= 0)
        return model

    def violated(model):
        return [row.expr for row in model.margin.values() if row.slack() < -1e-6]

    mkm.register_formulation("s3vm", "lazy", build, separate=violated)
    return plain(DATA)


def test_a_formulation_with_lazy_rows_is_exported_only_as_a_relaxation(tmp_path):
    problem = with_lazy_margins()
    assert mkm.solve(problem, "lazy").objective == near(semi_optimum(problem))
    for target in ((problem, tmp_path / "m.lp", "lazy"), (mkm.build(problem, "lazy"), tmp_path / "m.lp")):
        with pytest.raises(mkm.InputError, match="has lazy rows"):
            mkm.export(*target)
    assert mkm.export(problem, tmp_path / "m.lp", "lazy", relax=True)[0].exists()


def test_inspect_and_verify_give_one_relaxation():
    problem = with_lazy_margins()
    report = mkm.verify_problem(problem, formulations=["lazy"], solvers=["scip"])
    (verified,) = [check.value for check in report.checks if check.name == "lazy: relaxation"]
    in_full = mkm.inspect(problem, "compact").relaxation
    assert [mkm.inspect(problem, "lazy").relaxation, verified] == near([in_full, in_full]) and in_full > 0.1
