"""Containment against vertex enumeration and the textbooks."""

import itertools

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog
from tools import textbook as book

import mkm_models as mkm
from mkm_models.tools.relaxations.strength import VERDICTS


def vertices(matrix, sides):
    size = matrix.shape[1]
    matrix = np.vstack([matrix, np.eye(size), -np.eye(size)])
    sides = np.concatenate([sides, np.full(2 * size, 3)])
    bases = [list(rows) for rows in itertools.combinations(range(len(sides)), size)]
    corners = [np.linalg.solve(matrix[rows], sides[rows]) for rows in bases if abs(np.linalg.det(matrix[rows])) > 0.5]
    return np.array([x for x in corners if (matrix @ x <= sides + 1e-9).all()])


def in_hull(point, corners):
    rows = np.vstack([corners.T, np.ones(len(corners))])
    return linprog(np.zeros(len(corners)), A_eq=rows, b_eq=[*point, 1]).success


@pytest.mark.slow
@pytest.mark.parametrize("compared", [3, 2])
def test_random_polytopes_agree_with_their_vertices(compared):
    seen = set()
    for seed in range(12):
        rng = np.random.default_rng(seed)
        matrix = rng.integers(-3, 4, size=(5, 3))
        first = rng.integers(1, 6, size=5)
        second = first + rng.choice([[0], [0, 1], [-1, 0], [-1, 1]][seed % 4], size=5)
        systems = [(matrix, first), (np.vstack([matrix, matrix[0] + matrix[1]]), [*second, second[0] + second[1]])]
        corners = [
            np.unique(vertices(rows, np.array(sides))[:, :compared].round(12), axis=0) for rows, sides in systems
        ]
        inside = tuple(all(in_hull(x, outer) for x in inner) for inner, outer in (corners, corners[::-1]))
        names = [f"x[{k}]" for k in range(compared)]
        found = mkm.strength(*(book.polytope(*system) for system in systems), on=names)
        assert found.verdict == VERDICTS[inside]
        assert len(found.witnesses) == inside.count(False)
        for witness in found.witnesses:
            own, other = corners if witness.inside == "first" else corners[::-1]
            point = [witness[name] for name in names]
            assert in_hull(point, own) and not in_hull(point, other)
            assert max(witness.inequality.violation(dict(zip(names, x))) for x in other) < 1e-7 < witness.violation
        seen.add(found.verdict)
    assert seen == set(VERDICTS.values())


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (lambda: book.facility_location(True), lambda: book.facility_location(False), "first"),
        (lambda: book.mtz(5), lambda: book.subtour_rows(book.assignment(5), 5), "second"),
        (lambda: book.lot_sizing([2, 3, 4]), lambda: book.lot_sizing_by_shares([2, 3, 4]), "second"),
        (lambda: book.two_boxes("gdp.hull"), lambda: book.two_boxes("gdp.bigm"), "first"),
        (lambda: book.polytope([[0, 0]], [0]), lambda: book.polytope([[1e-9, 1e-9]], [5.9e-9]), "second"),
        (lambda: book.polytope([[1, 0]], [-4]), lambda: book.polytope([[1, 1]], [0]), "first"),
        (lambda: book.polytope([[1, 0]], [1], None), lambda: book.polytope([[1, 1e-4]], [1], None), "neither"),
    ],
    ids=["facility location", "tours", "lot sizing", "disjunction", "tiny numbers", "empty", "unbounded"],
)
def test_textbook_pairs(first, second, verdict):
    assert mkm.strength(first(), second()).verdict == verdict


def test_an_extended_formulation_equals_the_listed_facets():
    model = book.lot_sizing([2, 3, 4])
    hull = mkm.hull(model, on=["x", "y"])
    book.with_rows(model, [row.expression(model) for row in hull.facets + hull.equations], "facets")
    assert mkm.strength(model, book.lot_sizing_by_shares([2, 3, 4])).verdict == "equal"


def test_without_a_projection_an_affine_map_proves_it(monkeypatch):
    monkeypatch.setenv("MKM_MAX_FACETS", "1")
    renamed = book.mtz(4)
    order = renamed.u
    renamed.del_component("u")
    renamed.position = order
    found = mkm.strength(book.mtz(4), renamed)
    assert found.verdict == "equal"
    assert "affine map" in found.findings[0].reason
    renamed.order.deactivate()
    assert mkm.strength(renamed, book.mtz(4)).verdict == "second"


def hidden(big_m):
    m = pyo.ConcreteModel()
    m.x = pyo.Var(bounds=(-1, 1))
    m.d = pyo.Var(domain=pyo.Binary)
    m.add_component(f"loss_{big_m}", loss := pyo.Var(domain=pyo.NonNegativeReals))
    m.cost = pyo.Objective(expr=m.x**2 + loss)
    return book.with_rows(m, [m.x + loss + big_m * (1 - m.d) >= 1, -m.x + loss + big_m * m.d >= 1])


def test_equal_bounds_are_settled_in_the_epigraph():
    found = mkm.strength(hidden(3), hidden(9))
    assert found.bounds == pytest.approx((0, 0), abs=1e-6)
    assert found.verdict == "first"
    (point,) = found.witnesses
    least_loss = max(0, 1 - point["x"] - 3 * (1 - point["d"]), 1 + point["x"] - 3 * point["d"])
    assert point["objective"] < point["x"] ** 2 + least_loss - 1e-3
    assert mkm.strength(hidden(3), hidden(9), objective=False).verdict == "equal"
    assert mkm.strength(hidden(3), hidden(9), on=["x", "d"]).verdict == "equal"


def test_our_formulations_are_compared_in_what_means_the_same():
    problem = mkm.S3VM(mkm.read("iris").hide_labels(4, 4))
    found = mkm.strength(problem, ["paper", "compact"])
    assert not [name for name in found.variables if name.startswith("xi")]
    assert found.verdict == "second"
    assert "affine map" in found.findings[1].reason


def disc(radius):
    m = book.polytope([[0, 0]], [0], None)
    m.round = pyo.Constraint(expr=m.x[0] ** 2 + m.x[1] ** 2 <= radius**2)
    return m


@pytest.mark.parametrize(("radius", "verdict"), [(1, "first"), (1.2, "neither"), (1.5, "second")])
def test_a_disc_against_a_square(radius, verdict):
    assert mkm.strength(disc(radius), book.polytope([[0, 0]], [0], (-1, 1))).verdict == verdict


def test_several_are_put_in_order_and_no_time_means_unknown():
    models = {
        "loose": book.lot_sizing([2, 3], 9),
        "hull": book.lot_sizing_by_shares([2, 3]),
        "m": book.lot_sizing([2, 3], 5),
    }
    table = mkm.strength(models).table
    assert table["formulation"].tolist() == ["hull", "m", "loose"]
    assert table["tighter than"].tolist() == ["m, loose", "loose", ""]
    late = mkm.strength(models["loose"], models["hull"], time_limit=0)
    assert (late.verdict, late.witnesses) == ("unknown", [])


def test_what_cannot_be_compared_is_refused():
    other = pyo.ConcreteModel()
    other.z = pyo.Var()
    with pytest.raises(mkm.InputError, match="no variable of the same name"):
        mkm.strength(disc(1), other)
    with pytest.raises(mkm.UnsupportedError, match="Transform it first"):
        mkm.strength(book.two_boxes(), disc(1))
    with pytest.raises(mkm.InputError, match="both models need one"):
        mkm.strength(disc(1), disc(2), objective=True)
    other.curve = pyo.Constraint(expr=pyo.exp(other.z) <= 2)
    with pytest.raises(mkm.UnsupportedError, match="curve is neither linear nor quadratic"):
        mkm.strength(other, other)
