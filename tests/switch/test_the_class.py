"""What `switch` reads from a model, and what it refuses."""

import math

import pyomo.environ as pyo
import pytest
from pyomo.gdp import Disjunction

import mkm_models as mkm
from mkm_models import solvers
from mkm_models.blocks import indicator
from mkm_models.solvers import switch
from mkm_models.standard import extract
from mkm_models.standard.switches import Switch, SwitchedRow, switched_rows, with_infinite_m


def far_from_zero(big_m=3):
    """x is at least 1 or at most -2, and would like to be 9. A small M holds it back."""
    m = pyo.ConcreteModel()
    m.x = pyo.Var()
    m.z = pyo.Var(domain=pyo.Binary)
    m.right = pyo.Constraint(expr=m.x + big_m * (1 - m.z) >= 1)
    m.left = pyo.Constraint(expr=m.x <= -2 + big_m * m.z)
    m.cost = pyo.Objective(expr=(m.x - 9) ** 2)
    return m


def test_a_switched_row_has_its_binary_its_tight_side_and_its_m():
    m = far_from_zero()
    m.y = pyo.Var(domain=pyo.Binary)
    m.logic = pyo.Constraint(expr=m.y + m.z <= 1)
    m.both = pyo.Constraint(expr=m.x + 5 * m.y - 7 * m.z >= -4)
    m.when = indicator({0: (m.y, 1, m.x <= 6)})
    assert switched_rows(extract(m)) == [
        SwitchedRow(0, 1, 1.0, (Switch(1, 1, 3.0),)),
        SwitchedRow(1, -1, -2.0, (Switch(1, 0, 3.0),)),
        SwitchedRow(3, 1, 3.0, (Switch(1, 1, 7.0), Switch(2, 0, 5.0))),
        SwitchedRow(4, -1, 6.0, (Switch(2, 1, math.inf),)),
    ]


@pytest.mark.slow
def test_an_m_that_binds_is_honoured_unless_it_is_read_as_infinite():
    form = extract(far_from_zero())
    assert solvers.run(form, "switch").objective == pytest.approx(64)
    assert solvers.run(with_infinite_m(form, [0, 1]), "switch").objective == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        (lambda m: pyo.Constraint(expr=pyo.exp(m.x) <= 2), "the row odd is neither linear nor quadratic"),
        (lambda m: pyo.Constraint(expr=m.x**2 + m.y**2 <= 2), "the row odd is a second quadratic row, after the row"),
        (lambda m: pyo.Constraint(expr=m.x + m.count <= 2), "count is an integer variable that is not binary"),
        (lambda m: pyo.SOSConstraint(var=m.pair, sos=1), "odd is an SOS constraint"),
    ],
)
def test_a_model_outside_the_class_is_refused_by_the_row_that_does_not_fit(part, cause):
    m = far_from_zero()
    m.y = pyo.Var()
    m.count = pyo.Var(domain=pyo.Integers, bounds=(0, 5))
    m.pair = pyo.Var([0, 1], bounds=(0, 1))
    m.ball = pyo.Constraint(expr=m.x**2 <= 50)
    assert switch.unfit(extract(m)) is None
    m.odd = part(m)
    with pytest.raises(mkm.UnsupportedError, match=cause):
        mkm.solve(m, solver="switch")


def test_quadratic_terms_must_be_convex_and_free_of_binaries():
    m = far_from_zero()
    m.cost.expr = -(m.x**2)
    assert switch.unfit(extract(m)) == "the objective cost is not a convex quadratic"
    m.cost.expr = (m.x - m.z) ** 2
    assert switch.unfit(extract(m)) == "the objective cost has the binary z in a quadratic term"


def test_slacks_do_not_count_towards_the_limit_on_variables(monkeypatch):
    monkeypatch.setattr(switch, "MOST_VARIABLES", 3)
    m = far_from_zero()
    m.slack = pyo.Var(range(4), domain=pyo.NonNegativeReals)
    m.soft = pyo.Constraint(range(4), rule=lambda m, k: m.x + m.slack[k] >= k)
    m.cost.expr += sum(m.slack.values())
    assert switch.unfit(extract(m)) is None
    m.cost.expr += sum(slack**2 for slack in m.slack.values())
    assert "5 continuous variables that are not slacks" in switch.unfit(extract(m))


@pytest.mark.slow
@pytest.mark.parametrize("transformation", [None, "gdp.bigm", "gdp.hull"])
def test_a_disjunction_is_in_the_class(transformation):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(bounds=(-10, 10))
    m.where = Disjunction(expr=[[m.x <= -3], [m.x == 1], [m.x >= 4]])
    m.cost = pyo.Objective(expr=(m.x - 3) ** 2)
    if transformation:
        pyo.TransformationFactory(transformation).apply_to(m)
    assert mkm.solve(m, solver="switch").status == "optimal"
    assert m.x.value == pytest.approx(4)


@pytest.mark.parametrize("options", [{"depth": 3}, {"cutoff": "low"}, {"work": math.nan}])
def test_an_option_that_it_does_not_have_is_refused(options):
    with pytest.raises(mkm.InputError, match="switch rejects the option"):
        mkm.solve(far_from_zero(), solver="switch", options=options)
