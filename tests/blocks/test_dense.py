"""Long rows are deferred, and must still behave as ordinary Pyomo expressions."""

import copy
import io
import pickle

import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.contrib.solver.common.factory import SolverFactory
from pyomo.core.expr.visitor import identify_variables, replace_expressions
from pyomo.repn import generate_standard_repn
from support import blobs, near, scip_reading

import mkm_models as mkm
from mkm_models.blocks import affine_rows
from mkm_models.standard import extract


def test_arithmetic_leaves_the_row_as_it_was():
    m, numbers = pyo.ConcreteModel(), np.arange(100.0) % 7
    m.x = pyo.Var(range(100), initialize=1)
    changes = [
        (lambda row: row + m.x[0], 1),
        (lambda row: m.x[0] + row + 2, 3),
        (lambda row: row + row - row * m.x[1] ** 2, 0),
        (lambda row: pyo.quicksum([m.x[0], row]), 1),
        (lambda row: replace_expressions(row, {id(m.x[1]): 5}), 4),
        (copy.deepcopy, 0),
    ]
    for change, difference in changes:
        (row,) = affine_rows([numbers], m.x)
        assert (pyo.value(change(row)), pyo.value(row)) == (numbers.sum() + difference, numbers.sum())
        assert list(generate_standard_repn(row).linear_coefs) == numbers[numbers != 0].tolist()
        assert len(list(identify_variables(row))) == np.count_nonzero(numbers)


@pytest.mark.slow
@pytest.mark.parametrize("duplicate", [lambda m: m, lambda m: m.clone(), lambda m: pickle.loads(pickle.dumps(m))])
def test_pyomos_own_tools_see_the_same_model(duplicate, tmp_path):
    problem = mkm.NMKM(blobs(0, 70), k=20)
    optimum, deferred = mkm.solve(problem).objective, extract(mkm.build(problem))
    model = duplicate(mkm.build(problem))
    assert extract(model).digest == deferred.digest
    model.write(str(tmp_path / "m.nl"))
    assert scip_reading(tmp_path / "m.nl").getObjVal() == near(optimum) and extract(model).digest == deferred.digest
    model = duplicate(mkm.build(problem))
    assert SolverFactory("gurobi_persistent").solve(model).incumbent_objective == near(optimum)
    for suffix in ("lp", "mps", "gms", "bar"):
        duplicate(mkm.build(problem)).write(str(path := tmp_path / f"m.{suffix}"))
        assert path.stat().st_size > 70 * 69 * 15
    duplicate(mkm.build(problem)).pprint(out := io.StringIO())
    assert out.getvalue().count("*a[") == 2 * 70 * 69  # as a loss, and in its row
