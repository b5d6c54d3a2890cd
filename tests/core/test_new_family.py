"""A family from outside the package works with no other change, and nothing outside `families/` knows a problem."""

import re
import sys
from dataclasses import dataclass

import cloudpickle
import numpy as np
import pyomo.environ as pyo
import pytest
from sklearn.linear_model import Ridge
from support import FAMILIES, ROOT, blobs, near, scip_reading

import mkm_models as mkm
from mkm_models.api import register_family
from mkm_models.blocks.variables import values
from mkm_models.core.attempt import Attempt
from mkm_models.core.family import Family, Method
from mkm_models.core.formulation import Formulation
from mkm_models.core.problem import Classifier, Point, Problem


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(Problem):
    name = "ridge"
    c: float = 1.0

    def objective(self, point):
        misses = self.data.y - self.data.x @ point.weights - point.bias
        return float(point.weights @ point.weights + self.c * misses @ misses)

    def classifier(self, point):
        return Classifier(point.weights, point.bias)


def residuals(problem, bounds):
    x, y = problem.data.x.tolist(), problem.data.y.tolist()
    m = pyo.ConcreteModel()
    m.C = pyo.Param(initialize=problem.c, mutable=True)
    m.w, m.b, m.r = pyo.Var(range(len(x[0]))), pyo.Var(), pyo.Var(range(len(x)))
    m.miss = pyo.Constraint(range(len(x)), rule=lambda m, n: m.r[n] == y[n] - sum(x[n][k] * m.w[k] for k in m.w) - m.b)
    m.loss = pyo.Objective(expr=sum(w**2 for w in m.w.values()) + m.C * sum(r**2 for r in m.r.values()))
    return m


def closed_form(problem, run):
    fitted = Ridge(1 / problem.c).fit(problem.data.x, problem.data.y)
    point = Point(fitted.coef_, fitted.intercept_)
    return Attempt.by_method(problem, "closed-form", point, bound=problem.objective(point))


@pytest.fixture
def ridge():
    formulation = Formulation("residuals", residuals, lambda m, problem: Point(values(m.w), m.b.value))
    register_family(Family(LeastSquares, [formulation], [Method("closed-form", closed_form)]))
    cloudpickle.register_pickle_by_value(sys.modules[__name__])  # a worker cannot import a test module
    yield LeastSquares(blobs(0, 12), 2.0)
    del FAMILIES["ridge"]


@pytest.mark.slow
@pytest.mark.usefixtures("one_worker")
def test_solve_export_verify_and_compare(ridge, cli, tmp_path):
    optimum = mkm.solve(ridge, method="closed-form").objective
    solution = mkm.solve(ridge)
    assert (solution.status, solution.objective) == ("optimal", near(optimum))
    assert (solution.predict(ridge.data) == np.sign(solution.decision_function(ridge.data))).all()
    mkm.export(ridge, tmp_path / "m.lp")
    assert scip_reading(tmp_path / "m.lp").getObjVal() == near(optimum)
    report = mkm.verify_problem(ridge)
    assert report.ok and {"residuals on highs", "the method closed-form"} <= {check.name for check in report.checks}
    frame = mkm.compare(ridge, solvers=["scip", "highs"], methods=["closed-form"])
    assert frame["objective"].tolist() == near([optimum] * 3) and not frame["flag"].any()
    assert cli("solve", "ridge", "iris", "--c", 2, "--plot", "p.png", "--json")[1]["status"] == "optimal"
    model = mkm.build(ridge)
    model.C = 5
    assert mkm.solve(model).objective == near(mkm.solve(ridge.with_parameters(c=5), method="closed-form").objective)


def test_nothing_outside_the_families_tests_for_a_problem_or_a_formulation():
    problems = "|".join(kind.__name__ for family in FAMILIES.values() for kind in family.problem.__mro__[:-3])
    ours = {name for family in FAMILIES.values() for name in [family.name, *family.formulations]}
    names = "|".join(ours - {"indicator"})  # that is also SCIP's name for a kind of row
    telling = re.compile(rf'isinstance\(.*\b({problems})\b|(==|!=| in \()\s*"({names})"')
    sources = [path for path in (ROOT / "mkm_models").rglob("*.py") if "families" not in path.parts]
    assert len(sources) > 50 and telling.search('if formulation.name == "strong":')
    assert not [path.name for path in sources if "reproduce" not in path.parts and telling.search(path.read_text())]
