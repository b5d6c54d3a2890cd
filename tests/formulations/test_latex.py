"""The LaTeX is evaluated at a random point, and must give the objective and the slacks of the model that was built."""

import re

import numpy as np
import pyomo.environ as pyo
import pytest
from support import blobs

import mkm_models as mkm
from mkm_models.core.edited.latex import lines_of

REWRITES = [
    (r"\\quad \(\\mathcal \w_\d\)", ""),
    (r"\\tfrac12", "0.5"),
    (r"\\bar (\w)", r"\1bar"),
    (r"\\min\(", "minimum("),
    ("Q v", "Qv"),
    (r"(\w)\^\\top (\w+)", r"dot(\1,\2)"),
    (r"u_\{j\+U\}", "u_second"),
    (r"_\{(\w+)\}", r"_\1"),
    (r"\^([+-])_j", lambda found: "plus" if found[1] == "+" else "minus"),
    (r"\^2", "**2"),
    (r"\\sum_\w (\([^()]*\)|\\?\w+)", r"total(\1)"),
    (r"\\", ""),
    (r"(?<=[\w)]) +(?=[\w(])", "*"),
]


def evaluate(text, symbols):
    for pattern, replacement in REWRITES:
        text = re.sub(pattern, replacement, text.strip())
    return eval(text, {"dot": np.dot, "total": np.sum, "minimum": np.minimum}, symbols)


def slacks_of_latex(line, symbols):
    found = []
    for relation in re.split(r", \\quad ", line):
        parts = re.split(r"(\\le\b|\\ge\b|=)", relation)
        for left, kind, right in zip(parts[::2], parts[1::2], parts[2::2]):
            difference = np.ravel(evaluate(left, symbols) - evaluate(right, symbols))
            found += list({r"\le": -difference, r"\ge": difference, "=": np.abs(difference)}[kind])
    return sorted(found)


def slacks_of_model(component):
    found = []
    for row in component.values():
        sides = [row.lslack(), row.uslack()]
        found += [abs(sides[0])] if row.equality else [side for side in sides if np.isfinite(side)]
    return sorted(found)


def symbols_of(model, problem):
    """Each symbol's value, under every index that the LaTeX gives it. Scores are computed from the data."""
    rng, symbols = np.random.default_rng(0), {}
    for variable in model.component_data_objects(pyo.Var):
        variable.set_value(float(rng.normal()), skip_validation=True)
    for part in model.component_objects((pyo.Var, pyo.Param, pyo.Expression)):
        numbers = np.array([pyo.value(item) for item in part.values()])
        name = {"C1": "C_1", "C2": "C_2", "not_d": "dbar", "total": "theta"}.get(part.local_name, part.local_name)
        symbols |= dict.fromkeys([name, *(f"{name}_{index}" for index in "ijkn")], numbers)
    y, x = problem.data.y, problem.data.x
    if problem.name in ("smkm", "s3vm"):
        f, count = (x - model.origin.bounds.centre) @ symbols["w"] + symbols["b"], int((y == 0).sum())
        symbols |= {"f_i": f[y != 0], "f_j": f[y == 0], "y_i": y[y != 0], "U": count, "ybar": y[y != 0].mean()}
        symbols |= {"ell": problem.balance, "sbar": model.s.ub if hasattr(model, "s") else 1}
        for name in ("u", "beta"):
            if len(symbols.get(name, ())) == 2 * count:
                symbols |= {f"{name}_j": symbols[name][:count], f"{name}_second": symbols[name][count:]}
    elif problem.name == "l2s3vm":
        v, known = symbols["v"], y != 0
        symbols |= {"v_i": v[known], "v_j": v[~known], "y_i": y[known], "U": (~known).sum(), "ybar": y[known].mean()}
        similarity = np.exp(-((x[:, None] - x) ** 2).sum(axis=2) / x.shape[1])
        symbols["Qv"] = np.linalg.solve(similarity + np.diag(0.5 / np.where(known, problem.c1, problem.c2)), v)
    elif problem.name == "rsvm":
        symbols |= {"f_j": (x - x.mean(axis=0)) @ symbols["w"] + symbols["b"], "y_j": y}
    elif problem.name == "mmc":
        symbols |= {"N": len(y), "ell": problem.balance}
    elif "b" in symbols:
        similarity = np.exp(-((x[:, None] - x) ** 2).sum(axis=2) / x.shape[1]) - np.eye(len(x))
        f = similarity @ (symbols["a"] * y) if "a" in symbols else x @ symbols["w"]
        symbols |= {"f_n": f + symbols["b"], "t_n": y}
    return symbols


SEMI = ["paper", "compact", "strong", "sos1"]
CASES = [
    *((mkm.NMKM(blobs(0, 6), 3), name) for name in ("paper", "literal")),
    (mkm.LMKM(blobs(0, 6), 3), "paper"),
    *((mkm.SVM(blobs(0, 6), c, "linear"), "primal") for c in (3, "inf")),
    *((mkm.RSVM(blobs(0, 6), 3, loss), name) for name in ("paper", "strong") for loss in ("ramp", "step")),
    *((mkm.SMKM(blobs(0, 5, 3), 0.4, k=2), name) for name in SEMI),
    *((mkm.S3VM(blobs(0, 5, 3), 2, 3, norm=norm), name) for name in SEMI for norm in (1, 2)),
    (mkm.S3VM(blobs(0, 5, 3), balance=2), "compact"),
    (mkm.MMC(blobs(0, 0, 5), 3), "compact"),
    *((mkm.L2S3VM(blobs(0, 5, 3), 2, 3), name) for name in ("qcqp", "compact")),
]
NOT_ARITHMETIC = {"tangent", "scored", "side"}  # a set of points, a feature map, an SOS


@pytest.mark.parametrize(("problem", "formulation"), CASES, ids=str)
def test_the_latex_is_the_model(problem, formulation):
    model = mkm.build(problem, formulation)
    lines, symbols = lines_of(model), symbols_of(model, problem)
    (objective,) = model.component_objects(pyo.Objective)
    assert evaluate(lines[objective.name], symbols) == pytest.approx(pyo.value(objective))
    for rows in model.component_objects(pyo.Constraint):
        assert lines[rows.name] in mkm.inspect(model, time_limit=0).latex
        if rows.name not in NOT_ARITHMETIC:
            assert slacks_of_latex(lines[rows.name], symbols) == pytest.approx(slacks_of_model(rows)), rows.name


@pytest.mark.parametrize("formulation", ["triangle", "sdp", "cuts"])
def test_the_triangles_are_the_models(formulation):
    model = mkm.build(mkm.MMC(blobs(0, 0, 5)), formulation)
    for variable in model.component_data_objects(pyo.Var):
        variable.set_value(hash(variable.index()) % 97 / 97, skip_validation=True)
    for rows in (model.L1, model.L2):
        entries = [[pyo.value(model.m[min(p), max(p)]) for p in ((i, j), (j, k), (i, k))] for i, j, k in rows]
        symbols = dict(zip(["m_ij", "m_jk", "m_ik"], np.array(entries).T))
        assert slacks_of_latex(lines_of(model)[rows.name], symbols) == pytest.approx(slacks_of_model(rows))


def test_inspect_names_the_equation_and_shows_what_was_built(cli):
    assert "Eq. 23" in cli("inspect", "smkm", "smkm-wine-10-6")[1]
    assert r"w^\top w" not in cli("inspect", "s3vm", "s3vm-wine-norm1", "--latex")[1]
    shown = cli("inspect", "mmc", "mmc-circles-12", "--without", "L1", "--latex")[1]
    assert "L_1" not in shown and "L_2" in shown
    model = mkm.build(mkm.problem_of("iris"))
    model.mine = pyo.Constraint(expr=model.w[0] == 0)
    assert "added or changed: mine" in mkm.inspect(model).latex
