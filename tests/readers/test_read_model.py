"""Model files as our writers, other programs and people write them."""

import gzip
import itertools
import warnings

import numpy as np
import pyomo.environ as pyo
import pytest
import toys
from support import blobs, near

import mkm_models as mkm
from mkm_models import solvers
from mkm_models.blocks import indicator
from mkm_models.readers import read_model
from mkm_models.standard import extract, worst_violations
from mkm_models.writers.names import names

SMALL = """\\ A comment
Maximize
 gain: 3 x + 2 y + 7
Subject To
 cap: x + y <= 4.5
Bounds
 x <= 2.5
Generals
 y
End
"""
SMALL_OPTIMUM = 18.5
SMALL_MPS = """NAME small
OBJSENSE
    MAX
ROWS
 N gain
 N spare
 L cap
COLUMNS
    x gain 3 cap 1
    x spare 5
    MARKER 'MARKER' 'INTORG'
    y gain 2 cap 1
    MARKER 'MARKER' 'INTEND'
RHS
    R cap 4.5 gain -7
BOUNDS
 UP B x 2.5
 PL B y
ENDATA
"""


@pytest.fixture
def read(tmp_path):
    def reading(content, name="model.lp"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_model(tmp_path / name)

    return reading


def optimum(model):
    result = solvers.run(extract(model), "scip")
    assert result.status == "optimal"
    return result.objective


def random_model(seed, with_indicators):
    """Every kind of bound and row, with small whole numbers."""
    rng = np.random.default_rng(seed)
    m = pyo.ConcreteModel()
    kinds = [(None, None), (0, None), (None, -1), (-2, 3), (1, 1), (0, 1)]
    m.x = pyo.Var(range(6), bounds=dict(enumerate(kinds)))
    m.n = pyo.Var(["a", "b"], [0], domain=pyo.Integers, bounds=(-1, None))
    m.z = pyo.Var(range(2), domain=pyo.Binary)
    variables = [*m.x.values(), *m.n.values(), *m.z.values()]

    def linear():
        return sum(int(rng.choice([-3, -1, 2])) * variable for variable in variables)

    def quadratic():
        return linear() + 2 * m.x[0] ** 2 - int(rng.integers(1, 4)) * m.x[1] * m.n["a", 0]

    sides = [(None, 3), (-3, None), (-4, 5), (1, 1)]
    m.flat = pyo.Constraint(range(4), rule=lambda m, i: (sides[i][0], linear(), sides[i][1]))
    m.curved = pyo.Constraint(range(4), rule=lambda m, i: (sides[i][0], quadratic(), sides[i][1]))
    m.few = pyo.SOSConstraint(var=m.x, sos=1 + seed % 2, weights=dict(enumerate(rng.permutation(6).tolist())))
    if with_indicators:
        rows = [linear() <= 1, linear() >= 1, linear() == 2, pyo.inequality(-3, linear(), 4)]
        m.rule = indicator({i: (m.z[i % 2], int(rng.integers(2)), row) for i, row in enumerate(rows)})
    m.goal = pyo.Objective(expr=(quadratic() if seed % 4 < 2 else linear()) + 1.5, sense=(-1) ** seed)
    return m


def assert_same_model(first, second, variable_names=lambda form: [variable.name for variable in form.variables]):
    """The same bounds, and at random points the same objective and the same verdict on each row."""
    first, second = extract(first), extract(second)
    order = [variable_names(first).index(name) for name in variable_names(second)]
    assert len(order) == first.size and first.sense == second.sense
    for part in ("lower", "upper", "integer"):
        assert getattr(first, part)[order].tolist() == getattr(second, part).tolist()
    for x in np.random.default_rng(0).integers(0, 2, (20, first.size)).astype(float):
        assert second.value(x[order]) == near(first.value(x), 1e-12)
        assert breaches(second, x[order]) == near(breaches(first, x), 1e-12)
        for one, other in zip(first.sos, second.sos, strict=True):
            assert one.level == other.level
            assert np.array(one.columns)[np.argsort(one.weights)].tolist() == [order[at] for at in other.columns]


def breaches(form, x):
    activity = form.matrix @ x + [form.extra_value(row, x) for row in range(len(form.rows))]
    breach = np.maximum(form.row_lower - activity, activity - form.row_upper)
    for row, (column, value) in form.indicators.items():
        breach[row] *= x[column] == value
    return sorted(breach[breach > 0])


@pytest.mark.parametrize(("seed", "suffix"), list(itertools.product(range(4), [".lp", ".mps"])))
def test_our_files_come_back_as_they_were(seed, suffix, tmp_path):
    model = random_model(seed, with_indicators=suffix == ".lp")
    mkm.export(model, tmp_path / f"m{suffix}")
    back = read_model(tmp_path / f"m{suffix}")
    assert_same_model(model, back)
    assert {row.name for row in extract(back).rows} == {row.name for row in extract(model).rows}
    assert back.goal.ctype is pyo.Objective and back.n["b", 0].is_integer()


def test_a_negated_mps_maximises_again(tmp_path):
    model, value = toys.milp()
    with warnings.catch_warnings(action="ignore"):
        mkm.export(model, tmp_path / "m.mps")
    assert optimum(read_model(tmp_path / "m.mps")) == near(value)


@pytest.mark.parametrize("formulation", ["paper", "sos1", "indicator", "gdp-hull"])
def test_a_formulation_keeps_the_names_of_its_file(formulation, tmp_path):
    model = mkm.build(mkm.SMKM(blobs(1, 6, 3), 0.5, k=2), formulation)
    mkm.export(model, tmp_path / "m.lp")
    back = read_model(tmp_path / "m.lp")
    assert_same_model(model, back, lambda form: names(form).columns)
    assert sorted(names(extract(back)).rows) == sorted(names(extract(model)).rows)


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
def test_what_gurobi_writes(suffix, tmp_path):
    import gurobipy as gp

    with gp.Env(params={"OutputFlag": 0}) as environment, gp.Model(env=environment) as m:
        x = m.addVars([-1, 0], ["a", "b"], lb=-4, ub=4, name="x")
        on = m.addVar(vtype="B", name="on")
        m.addRange(x.sum(), 1, 2, name="band")
        m.addConstr(x[0, "a"] ** 2 + x[0, "a"] * x[0, "b"] + x[0, "b"] ** 2 <= 3, name="ball[1]")
        m.addConstr((on == 0) >> (x[-1, "a"] + x[0, "b"] == -2), name="off")
        m.addSOS(1, [x[-1, "a"], x[-1, "b"]])
        m.setObjective(5 - 6 * on + 2 * x[0, "b"] + x[-1, "a"] - x[-1, "b"] ** 2 - x[0, "a"] ** 2, gp.GRB.MAXIMIZE)
        m.optimize()
        m.write(str(tmp_path / f"m{suffix}"))
        back = read_model(tmp_path / f"m{suffix}")
        assert optimum(back) == near(m.ObjVal)
    assert back.x[-1, "a"].bounds == (-4, 4) and back.ball[1].upper == 3


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
@pytest.mark.parametrize("toy", [toys.milp, toys.miqp, toys.qcp, toys.sos])
def test_what_cplex_xpress_and_highs_write(toy, suffix, tmp_path):
    import cplex
    import highspy
    import xpress

    model, value = toy()
    ours = str(tmp_path / "ours.lp")
    mkm.export(model, ours)
    first = cplex.Cplex()
    first.set_results_stream(None)
    first.read(ours)
    first.write(str(tmp_path / f"cplex{suffix}"))
    with warnings.catch_warnings(action="ignore"):
        second = xpress.problem()
    second.controls.outputlog = 0
    second.readProb(ours)
    second.writeProb(str(tmp_path / f"xpress{suffix}"), "l" if suffix == ".lp" else "")
    writers = ["cplex"] if toy is toys.sos else ["cplex", "xpress"]  # Xpress has its own syntax for SOS
    if toy in (toys.milp, toys.miqp):
        third = highspy.Highs()
        third.silent()
        third.readModel(ours)
        third.writeModel(str(tmp_path / f"highs{suffix}"))
        writers.append("highs")
    for writer in writers:
        back = read_model(tmp_path / f"{writer}{suffix}")
        is_negated = extract(back).sense != extract(model).sense  # as CPLEX writes a maximising .mps
        assert (writer, optimum(back)) == (writer, near(-value if is_negated else value))
        assert not is_negated or suffix == ".mps"


@pytest.mark.parametrize("toy", [toys.milp, toys.qp, toys.miqp, toys.qcp, toys.sos])
def test_what_pyomo_and_scip_write(toy, tmp_path):
    import pyscipopt

    model, value = toy()
    model.write(str(tmp_path / "pyomo.lp"), io_options={"symbolic_solver_labels": True})
    model.write(str(tmp_path / "pyomo.mps"))
    mkm.export(model, tmp_path / "ours.lp")
    scip = pyscipopt.Model()
    scip.hideOutput()
    scip.readProblem(str(tmp_path / "ours.lp"))
    for name in ("scip.lp", "scip.mps"):
        scip.writeProblem(str(tmp_path / name), verbose=False)
    for name in ("pyomo.lp", "pyomo.mps", "scip.lp", "scip.mps"):
        assert optimum(read_model(tmp_path / name)) == near(value)


SAVED = {
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "tabs, and no last line end": lambda text: text.replace("    ", "\t").rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("how", SAVED)
def test_files_as_people_save_them(how, read):
    for text, name in ((SMALL, "M.LP"), (SMALL_MPS, "m.mps")):
        assert optimum(read(SAVED[how](text), name + ".gz" * (how == "gzip"))) == near(SMALL_OPTIMUM)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Maximize", "maximise"),
        ("3 x + 2 y + 7", "4 + 3 x + 3 + 2 y"),
        ("3 x + 2 y + 7", "x + 2 x + 2 y + 7"),
        ("cap: x + y", "0.5 x + 0.5 x + y"),
        ("cap: x + y <= 4.5", "cap: -1 <= x\n + y <= 4.5"),
        ("cap: x + y <= 4.5", "cap: 4.5 >= x + y >= -inf"),
        ("cap: x + y <= 4.5", "x: x + y <= 9\n x: x + y <= 4.5\n name: 0 x >= -1"),
        ("+ 7", "+ 7 - [ 4e-1 x^2 - x * x + 0.6 x ^ 2 ] / 2"),
        ("Bounds", " ball: - [ x^2 + y^2 ] >= -10.25\nBounds"),
        ("Subject To\n", "Subject To\n first: x >= 0\nLazy Constraints\n"),
        ("Bounds", "User Cuts\n valid: y <= 4\nBounds"),
    ],
)
def test_files_as_people_type_them(old, new, read):
    assert optimum(read(SMALL.replace(old, new))) == near(SMALL_OPTIMUM)


def test_an_mps_needs_no_name_and_no_right_sides(read):
    assert optimum(read("ROWS\n N o\n G c\nCOLUMNS\n x o 1 c 1\n y c -2\nBOUNDS\n LO B y 3\nENDATA", "m.mps")) == 6


def test_odd_names_and_small_numbers_are_kept(read):
    model = read("min\n flow#2 + load + größe + x + x(1) + 1e-12 y(1) + y(1,2)\nst\n c: 1e-13 x + load >= 1\nend")
    variables = [variable.local_name for variable in model.component_data_objects(pyo.Var)]
    assert variables == ["flow#2", "load_", "größe", "x", "x(1)", "y[1]", "y[1,2]"]
    form = extract(model)
    assert form.cost.min() == 1e-12 and form.matrix.data.min() == 1e-13


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("", "m.lp", "empty"),
        (SMALL, "m.nl", "must end in .lp or .mps"),
        (SMALL, "m.mps", "not in the MPS format"),
        (SMALL.partition("Generals")[0], "m.lp", "cut short"),
        (SMALL.replace("Maximize", "Maximze"), "m.lp", "begins with 'Maximze"),
        ("max: 3x + 2y;\nc1: x + y <= 4;\n", "m.lp", "CPLEX LP format"),
        (SMALL.replace("x + y <=", "x y <="), "m.lp", r"line 5.*cap: x y"),
        (SMALL.replace("+ 7", "+ 7,5"), "m.lp", "7,5 has a comma"),
        (SMALL.replace("cap:", "cap: y = 1 ->"), "m.lp", "y switches the row cap"),
        (SMALL_MPS.replace("gain 3", "gain 3,5"), "m.mps", "line 9 has '3,5'"),
        (SMALL_MPS.replace("x 2.5", "x 2D1"), "m.mps", "'2D1' where a number"),
        (SMALL.replace("2 y", "nan y"), "m.lp", "not a number"),
        (SMALL.replace("x <= 2.5", "1 <= x <= 2\nSemi-continuous\n x"), "m.lp", "x is semi-continuous"),
        (SMALL.replace("End", "General Constraints\n g: x = MAX ( y )\nEnd"), "m.lp", "`General Constraints`"),
        (SMALL.replace("Maximize", "Maximize multi-objectives"), "m.lp", "several objectives"),
        (SMALL_MPS.partition("BOUNDS")[0], "m.mps", "cut short"),
        (SMALL_MPS.replace("x spare", "x sprae"), "m.mps", "line 10.*sprae"),
        (SMALL_MPS.replace("x 2.5", "x -2.5"), "m.mps", "negative upper bound"),
    ],
    ids=itertools.count(),
)
def test_what_cannot_be_read_is_refused_by_name(text, name, message, read, capfd):
    with pytest.raises(mkm.InputError, match=message):
        read(text, name)
    assert capfd.readouterr() == ("", "")


def test_a_missing_file(tmp_path):
    with pytest.raises(mkm.InputError, match=r"nowhere\.lp.*No such file"):
        read_model(tmp_path / "nowhere.lp")


@pytest.mark.parametrize(("name", "published"), [("jobshop_small", 11), ("slay04m", 9859.659708), ("mcf64-4-1", 10)])
def test_scips_own_answer_fits_the_model_that_we_read(name, published, shared):
    import pyscipopt

    path = shared / "data" / "models" / f"{name}.lp"
    scip = pyscipopt.Model()
    scip.hideOutput()
    scip.readProblem(str(path))
    scip.setParam("limits/primal", published * (1 + 1e-6))
    scip.optimize()
    values = {variable.name: scip.getVal(variable) for variable in scip.getVars()}
    form = extract(read_model(path))
    x = np.array([values[v.local_name.replace("[", "(").replace("]", ")")] for v in form.variables])
    assert form.value(x) == near(published)
    assert max(worst_violations(form, x).values()).amount < 1e-5
