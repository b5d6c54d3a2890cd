"""A GDP model is solved as it stands, or refused. No disjunction is ever passed over."""

import itertools

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.gdp import Disjunct, Disjunction
from support import blobs, near

import mkm_models as mkm

COUNT = 3


def spaced(seed, xor=True):
    """Points on a line, each near its target, and every two at least 1 apart. No variable has bounds."""
    targets = np.random.default_rng(seed).uniform(0, 1.5, COUNT).tolist()
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(COUNT))
    pairs = list(itertools.combinations(range(COUNT), 2))
    m.apart = Disjunction(pairs, rule=lambda m, i, j: [[m.x[i] + 1 <= m.x[j]], [m.x[j] + 1 <= m.x[i]]], xor=xor)
    m.cost = pyo.Objective(expr=sum((x - target) ** 2 for x, target in zip(m.x.values(), targets)))
    shifted = np.sort(targets) - np.arange(COUNT)
    assert (np.diff(shifted) < 0).all()  # so all three touch, in the order of their targets
    return m, COUNT * shifted.var()


@pytest.mark.parametrize("solver", [None, "scip", "gurobi", "switch"])
@pytest.mark.parametrize("xor", [True, False])
def test_the_optimum_is_that_of_the_logic(solver, xor):
    model, optimum = spaced(1, xor)
    solution = mkm.solve(model, solver=solver)
    assert (solution.status, solution.objective) == ("optimal", near(optimum))
    chosen = [disjunct.indicator_var.value for disjunct in model.apart[0, 1].disjuncts]
    assert chosen == [model.x[0].value < model.x[1].value, model.x[1].value < model.x[0].value]
    assert model.apart.active and mkm.check(model).ok
    model.x[0].value = model.x[1].value
    assert not mkm.check(model).ok


def test_a_deactivated_disjunct_is_ruled_out_as_pyomos_own_transformation_has_it(tmp_path):
    model, optimum = spaced(1)
    model.apart[0, 1].disjuncts[0].deactivate()
    model.x.setlb(-9)
    model.x.setub(9)
    expected = mkm.solve(pyo.TransformationFactory("gdp.bigm").create_using(model), solver="gurobi").objective
    mkm.export(model, tmp_path / "m.lp")
    for same in (model, mkm.read_model(tmp_path / "m.lp")):
        assert mkm.solve(same, solver="gurobi").objective == near(expected)
    assert expected > optimum + 0.1


def test_a_disjunction_added_to_our_model_counts():
    problem = mkm.S3VM(blobs(1, 6, 3))
    values = []
    for rows in (lambda m: [[m.b >= 3], [m.b <= -4]], lambda m: [[m.b >= 3]], lambda m: [[m.b <= -4]]):
        model = mkm.build(problem, "paper")
        if len(rows(model)) == 1:
            model.far = pyo.Constraint(expr=rows(model)[0][0])
        else:
            model.far = Disjunction(expr=rows(model))
        values.append(mkm.solve(model, solver="scip").objective)
    assert values[0] == near(min(values[1:])) and values[0] > mkm.solve(problem, "paper", solver="scip").objective


def nested(m):
    m.apart[0, 1].disjuncts[0].inner = Disjunction(expr=[[m.x[2] <= -5], [m.x[2] >= 5]])


def curved(m):
    m.apart[0, 1].disjuncts[0].ball = pyo.Constraint(expr=m.x[2] ** 2 <= 1)


def logical(m):
    m.rule = pyo.LogicalConstraint(expr=~m.apart[0, 1].disjuncts[0].indicator_var)


def half_removed(m):
    m.extra = Disjunct()
    m.apart[0, 1].disjuncts.append(m.extra)
    m.extra.deactivate()
    m.extra.indicator_var.unfix()


@pytest.mark.parametrize(
    ("change", "message"),
    [(nested, "inner.*Transform"), (curved, "ball.*Transform"), (logical, "rule.*Transform"), (half_removed, "extra")],
)
def test_what_is_more_than_linear_rows_is_refused_by_name(change, message):
    model, _ = spaced(1)
    change(model)
    with pytest.raises(mkm.UnsupportedError, match=message):
        mkm.solve(model)
