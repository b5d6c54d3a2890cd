"""The exact checker of `switch`: it accepts true proofs, and no multipliers make it claim more than is true."""

import gzip
import itertools
import json
import math
from fractions import Fraction

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy import sparse
from small_trees import opened

import mkm_models as mkm
from mkm_models.methods.checking.walk import Broken, Walk
from mkm_models.methods.switch.checker import SwitchChecker
from mkm_models.methods.switch.exact.logic import OPEN
from mkm_models.methods.switch.exact.model import float_below
from mkm_models.methods.switch.task import NO_INDICATOR, NO_TERMS, Switching, Terms
from mkm_models.standard import extract, switches
from mkm_models.verify.model_proof import check_model_proof

OBJECTIVES = ("diagonal", "dense", "singular", "rounded singular", "linear", "ball", "dense ball", "epigraph")


def odd_model(objective, seed):
    """Three variables and four binaries, with an M that may bind, slacks, an equation, logic, and either sense."""
    rng = np.random.default_rng(seed)
    m = pyo.ConcreteModel()
    is_bounded = objective in ("linear", "rounded singular")
    m.x = pyo.Var(range(3), bounds=(-3.3, 4.1) if is_bounded else (None, None))
    m.b = pyo.Var()
    m.z = pyo.Var(range(4), within=pyo.Binary)
    m.slack = pyo.Var(range(4), bounds=(0, [None, 0.7][seed % 2]))
    m.rows = pyo.ConstraintList()

    def form(digits=3):
        return sum(float(a) * x for a, x in zip(np.round(2 * rng.normal(size=3), digits), m.x.values()))

    big_m = float(rng.choice([2.5, 100]))
    for k in range(4):
        margin = form() + m.b
        unit = float(10.0 ** rng.integers(-3, 4))
        m.rows.add(unit * (margin + m.slack[k] + big_m * (1 - m.z[k])) >= unit * 1.1)
        m.rows.add(margin - m.slack[(k + seed) % 4] - big_m * m.z[k] <= -0.9)
    m.rows.add(form() == 0.3 if seed % 3 == 0 else form() <= 0.3)
    m.rows.add(sum(m.z.values()) == 2 if seed % 4 == 0 else m.z[0] + 0.1 * m.z[1] + m.z[2] >= 0.6)
    m.rows.add(m.z[3] + m.z[0] <= 1)
    cost = 0.7 * sum(m.slack.values()) + sum(float(rng.normal()) / 3 * z for z in m.z.values()) + 1.3
    squares = sum(x**2 for x in m.x.values())
    if objective == "diagonal":
        cost += 0.1 * squares + form()
    elif objective == "dense":
        cost += sum((form() - 1) ** 2 for _ in range(4))
    elif objective == "singular":
        cost += (m.x[0] - 2 * m.x[1] + m.x[2] - 1) ** 2 + (m.x[1] - m.x[2]) ** 2
    elif objective == "rounded singular":
        cost += (form() - 1) ** 2
    elif objective == "epigraph":
        m.t = pyo.Var()
        m.rows.add(3 * m.t >= squares)
        cost += m.t
    else:
        cost += form() / 5
    if "ball" in objective:
        m.rows.add((squares if objective == "ball" else sum(form() ** 2 for _ in range(4))) <= 2.3)
    m.cost = pyo.Objective(expr=-cost, sense=pyo.maximize) if seed % 5 == 1 else pyo.Objective(expr=cost)
    return m


def optimum_by_enumeration(model):
    """For an objective that is minimised, by an interior-point solver."""
    sense = model.cost.sense
    best = math.inf
    for values in itertools.product((0, 1), repeat=len(model.z)):
        if values[0] + values[3] <= 1:
            fixed = model.clone()
            for z, value in zip(fixed.z.values(), values):
                z.domain = pyo.Reals
                z.bounds = (value, value)
            found = mkm.solve(fixed, solver="clarabel")
            best = best if found.objective is None else min(best, sense * found.objective)
    return best


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_proofs_of_odd_models_hold_exactly(objective, tmp_path):
    for seed in range(6):
        path = tmp_path / f"{seed}.json"
        found = mkm.solve(odd_model(objective, seed), solver="switch", certificate=path)
        if found.status == "optimal":
            model = odd_model(objective, seed)
            report = check_model_proof(extract(model), path)
            assert report.ok, (seed, report.failed)
            assert report.solution.status == "optimal" and pyo.value(model.cost) == pytest.approx(found.objective)
    assert len(list(tmp_path.iterdir())) >= 3


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_no_multipliers_prove_more_than_the_optimum(objective, tmp_path):
    model = odd_model(objective, 2)
    optimum = optimum_by_enumeration(model)
    mkm.solve(model, solver="switch", certificate=tmp_path / "c.json", gap=1e-7)
    checker = SwitchChecker(switches.task_of(extract(model)))
    assert Walk(checker).through(opened(tmp_path / "c.json")["tree"]).bound == pytest.approx(optimum, abs=1e-5)
    rng = np.random.default_rng(0)
    bounds = []
    for size in [1e-7, 1e-4, 1e-2, 1] * 4:
        tree = opened(tmp_path / "c.json")["tree"]
        for leaf in (node for node in tree if "rows" in node):
            leaf["multipliers"] = [value * (1 + size * rng.normal()) for value in leaf["multipliers"]]
        walk = Walk(checker).through(tree)
        bounds += [] if walk.cause else [walk.bound]
    assert bounds and max(bounds) <= optimum + 1e-6


def on_a_grid(seed, regulariser):
    """A robust SVM on tenths. Many of its points are on a line in decimals, and not quite so in doubles."""
    rng = np.random.default_rng(seed)
    x = (rng.integers(-3, 4, (10, 3)) * [0.1, 0.3, 0.7]).tolist()
    y = rng.choice([-1, 1], len(x)).tolist()
    m = pyo.ConcreteModel()
    m.w = pyo.Var(range(3))
    m.size = pyo.Var(range(3))
    m.b = pyo.Var()
    m.z = pyo.Var(range(len(x)), within=pyo.Binary)
    m.slack = pyo.Var(range(len(x)), bounds=(0, 0 if regulariser == "hard" else None))
    m.rows = pyo.ConstraintList()
    for i, point in enumerate(x):
        m.rows.add(y[i] * (sum(point[k] * m.w[k] for k in m.w) + m.b) + m.slack[i] + 50 * m.z[i] >= 1)
    for k, sign in itertools.product(m.w, (-1, 1)):
        m.rows.add(m.size[k] >= sign * m.w[k])
    norm = sum(m.size.values()) if regulariser == "l1" else sum(w**2 for w in m.w.values()) / 10
    m.cost = pyo.Objective(expr=norm / 10 + sum(m.slack.values()) + 0.9 * sum(m.z.values()))
    return m


@pytest.mark.parametrize("regulariser", ["l1", "hard"])
def test_leaves_whose_rows_are_dependent_but_for_rounding(regulariser, tmp_path):
    for seed in range(12):
        model = on_a_grid(seed, regulariser)
        mkm.solve(model, solver="switch", certificate=tmp_path / "c.json")
        report = check_model_proof(extract(model), tmp_path / "c.json")
        assert report.ok, (seed, report.failed)


def task(matrix, lower, upper=None, cost=None, terms=NO_TERMS, bounds=(-math.inf, math.inf), binary=False, **more):
    rows, size = np.shape(matrix)
    more = {"indicator": np.full(rows, NO_INDICATOR), "indicator_value": np.zeros(rows, int)} | more
    return Switching(
        objective_terms=terms,
        cost=np.zeros(size) if cost is None else np.array(cost, float),
        constant=0.0,
        matrix=sparse.csr_matrix(np.array(matrix, float)),
        row_lower=np.array(lower, float),
        row_upper=np.full(rows, math.inf) if upper is None else np.array(upper, float),
        lower=np.full(size, float(bounds[0])),
        upper=np.full(size, float(bounds[1])),
        binary=np.full(size, binary),
        **more,
    )


def leaf_bound(of_task, rows, multipliers, **more):
    checker = SwitchChecker(of_task, needed=0.3)
    return checker.bound(checker.roots, [{"rows": rows, "multipliers": multipliers, **more}])


def test_a_free_variable_gets_a_multiplier_that_no_double_is():
    """min x with 3x ≥ 1 has the value 1/3, and the multiplier 1/3."""
    bound = leaf_bound(task([[3]], [1], cost=[1]), [0], [0.333])
    assert Fraction(bound) < Fraction(1, 3) < Fraction(math.nextafter(bound, 1))


def test_a_model_that_is_unbounded_by_one_bit_has_no_bound():
    assert leaf_bound(task([[1, 1]], [1], cost=[1, 1]), [0], [1.0]) == 1
    with pytest.raises(Broken, match="without a least value"):
        leaf_bound(task([[1, 1]], [1], cost=[1, math.nextafter(1, 2)]), [0], [1.0])


def test_rows_contradict_each_other_by_one_bit_or_not_at_all():
    assert leaf_bound(task([[1], [-1]], [math.nextafter(1, 2), -1]), [0, 1], [1.0, 1.0], ray=True) == math.inf
    with pytest.raises(Broken, match="do not show that"):
        leaf_bound(task([[1], [-1]], [1, -1]), [0, 1], [1.0, 1.0], ray=True)


def test_a_quadratic_that_is_indefinite_by_one_bit_needs_bounds():
    def square(cross):
        return Terms(np.array([0, 0, 1]), np.array([0, 1, 1]), np.array([1, cross, 1.0]))

    assert leaf_bound(task([[1, 1]], [1], terms=square(2)), [0], [2.0]) == pytest.approx(1)
    with pytest.raises(mkm.UnsupportedError, match="not convex in exact arithmetic"):
        SwitchChecker(task([[1, 1]], [1], terms=square(math.nextafter(2, 3))))
    far = 2.0**20
    at_a_corner = -Fraction(math.ulp(2)) * Fraction(far) ** 2
    assert leaf_bound(task([[1, 1]], [-1], terms=square(math.nextafter(2, 3)), bounds=(-far, far)), [], []) > -1
    assert (
        leaf_bound(task([[1, 1]], [-1], terms=square(math.nextafter(2, 3)), bounds=(-far, far)), [], []) <= at_a_corner
    )


def test_a_row_counts_only_once_its_indicator_is_on():
    switched = task([[0, 1]], [1], bounds=(0, 1), binary=True, indicator=np.array([0]), indicator_value=np.array([1]))
    with pytest.raises(Broken, match="not switched on"):
        leaf_bound(switched, [0], [1.0])


@pytest.mark.parametrize("seed", range(30))
def test_the_logic_fixes_only_what_enumeration_confirms(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-3, 4, (4, 5)) * rng.integers(0, 2, (4, 5)) / 4
    lower = rng.integers(-3, 2, 4) / 4
    indicator = rng.choice([NO_INDICATOR, 0, 1], 4)
    value = rng.integers(0, 2, 4)
    logic = SwitchChecker(
        task(matrix, lower, lower + 1, bounds=(0, 1), binary=True, indicator=indicator, indicator_value=value)
    ).logic
    for point in itertools.product((0, 1), repeat=5):
        is_on = (indicator == NO_INDICATOR) | (np.array(point)[indicator] == value)
        is_feasible = ((lower <= matrix @ point) & (matrix @ point <= lower + 1))[is_on].all()
        region = logic.root()
        for column, chosen in enumerate(point):
            region = logic.fixed(region, column, chosen)
        assert (region is not None) == is_feasible and (region is None or OPEN not in region)


def test_a_quotient_is_rounded_down():
    for top, bottom in ((1, 3), (-1, 3), (2, 3), (1, 4), (1, 10**400), (-1, 10**400), (10**400, 1)):
        assert Fraction(float_below(top, bottom)) <= Fraction(top, bottom)
    assert (float_below(1, 4), float_below(-(10**400), 1)) == (0.25, -math.inf)


def _leaves(record):
    return [node for node in record["tree"] if node.get("multipliers") and not node.get("ray")]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda r: r["tree"].pop(), "a leaf is missing"),
        (lambda r: r["tree"].append({"logic": True}), "after the tree is complete"),
        (lambda r: r.update(tree=[{"logic": True}]), "nothing shows that"),
        (lambda r: _leaves(r)[0].update(ray=True, rows=[], multipliers=[]), "do not show that"),
        (lambda r: [leaf.update(rows=[], multipliers=[]) for leaf in _leaves(r)], "must reach the objective"),
        (lambda r: _leaves(r)[0]["rows"].__setitem__(0, -1), "a row that the model lacks"),
        (lambda r: r["tree"][0].update(binary=0), "does not give a binary"),
        (lambda r: r.update(objective=r["objective"] - 1), "from the model"),
        (lambda r: r["point"].update(x=[0.5] * len(r["point"]["x"])), "worst at"),
        (lambda r: r.update(point=None), "exact"),
    ],
)
def test_a_damaged_certificate_fails_and_says_why(damage, cause, tmp_path):
    path = tmp_path / "c.json"
    model = odd_model("diagonal", 2)
    mkm.solve(model, solver="switch", certificate=path)
    record = opened(path)
    damage(record)
    path.write_bytes(gzip.compress(json.dumps(record).encode()))
    report = check_model_proof(extract(model), path)
    assert not report.ok and cause in " ".join(check.detail for check in report.failed)


def test_the_certificate_of_another_model_is_refused(tmp_path):
    path = tmp_path / "c.json"
    model = odd_model("diagonal", 2)
    mkm.solve(model, solver="switch", certificate=path)
    model.b.setub(1e6)
    assert [check.name for check in check_model_proof(extract(model), path).failed] == ["same model"]
