import pickle

import numpy as np
import pyomo.environ as pyo
import pytest
from support import near

import mkm_models as mkm
from mkm_models.blocks import affine_rows, indicator, psd, subset_sums


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("block", [mkm.sum_largest, subset_sums])
def test_the_block_is_the_sorted_sum(seed, block):
    rng = np.random.default_rng(seed)
    values, k = rng.integers(-6, 3, 7).tolist(), int(rng.integers(1, 8))
    m = pyo.ConcreteModel()
    m.worst = block(values, k)
    m.goal = pyo.Objective(expr=m.worst.total)
    assert mkm.solve(pickle.loads(pickle.dumps(m))).objective == near(sum(sorted(values)[-k:]))


def test_a_constraint_on_an_indexed_variable_with_a_floor():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(["a", "b"], [1, 2])
    m.worst = mkm.sum_largest(m.x, 2, at_most=6, floor=dict.fromkeys(m.x, 0) | {("a", 1): 4})
    m.goal = pyo.Objective(expr=sum(m.x.values()), sense=pyo.maximize)
    assert mkm.solve(m).objective == near(4 + 3 * 2)


@pytest.mark.parametrize("k", [0, 4, 1.5, "2", float("nan")])
def test_k_must_fit(k):
    with pytest.raises(mkm.InputError, match="from 1 to 3"):
        mkm.sum_largest([1, 2, 3], k)


def test_too_many_subsets_are_refused():
    with pytest.raises(mkm.LimitError, match="MKM_MAX_SUBSETS"):
        subset_sums(range(300), 150)


def test_affine_rows_are_the_product():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(3), initialize={0: 1, 1: -2, 2: 5})
    matrix = np.array([[1, 0, 2.5], [0, 0, 0], [3, 1, 1]])
    assert [pyo.value(row) for row in affine_rows(matrix, m.x)] == (matrix @ [1, -2, 5]).tolist()


@pytest.mark.parametrize("kind", ["PSD", "Indicator"])
def test_pyomos_own_writer_does_not_drop_a_marker(kind, tmp_path):
    m = pyo.ConcreteModel()
    m.x, m.d = pyo.Var(), pyo.Var(domain=pyo.Binary)
    m.goal = pyo.Objective(expr=m.x + m.d)
    m.marker = psd(1, lambda i, j: m.x) if kind == "PSD" else indicator({0: (m.d, 1, m.x >= 0)})
    with pytest.raises(ValueError, match=kind):
        m.write(str(tmp_path / "model.lp"))
