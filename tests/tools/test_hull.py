"""Hulls against the literature's counts, Qhull and enumeration."""

import itertools
from fractions import Fraction

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.spatial import ConvexHull
from tools import textbook as book

import mkm_models as mkm
from mkm_models.blocks import indicator


@pytest.mark.parametrize(("points", "facets"), [(3, 4), (4, 16), (5, 56), (6, 368)])
def test_the_clusterings_triangles_give_the_cut_polytope(points, facets):
    rows = mkm.from_arrays(np.random.default_rng(0).normal(size=(points, 2)), np.zeros(points))
    hull = mkm.hull(mkm.MMC(rows, without=("L3", "L4")), formulation="triangle")
    assert len(hull.facets) == facets
    assert len(hull.points) == 2 ** (points - 1)
    assert hull.dimension == points * (points - 1) // 2
    assert sum(facet.row is not None for facet in hull.facets) == 4 * points * (points - 1) * (points - 2) // 6


@pytest.mark.parametrize(
    ("model", "dimension", "points", "groups"),
    [
        (lambda: book.stable_set(5, book.cycle(5)), 5, 11, [1, 5, 5]),
        (lambda: book.stable_set(4, [(0, 1)]), 4, 12, [1, 2, 2, 2]),
        (lambda: book.degree_rows(5, lambda degree: degree <= 1), 10, 26, [1, 5, 10, 10]),
        (lambda: book.subtour_rows(book.degree_rows(6, lambda degree: degree == 2), 6), 9, 60, [10, 15, 15, 60]),
        (lambda: book.mtz(5), 11, 24, [10, 20, 60, 60, 120, 120]),
        (lambda: book.assignment(2), 0, 1, []),
        (lambda: book.polytope([[2, 2], [-2, -2]], [1, -1], domain=pyo.Integers), -1, 0, []),
    ],
    ids=["odd hole", "isolated nodes", "matching", "tours", "tours by MTZ", "one point", "empty"],
)
def test_textbook_polytopes(model, dimension, points, groups):
    assert mkm.hull(model()).dimension == dimension  # from solves
    hull = mkm.hull(model())
    assert len(hull.points) == points
    assert hull.dimension == dimension  # from the list
    assert sorted(map(len, hull.groups)) == groups


def test_the_triangle_rows_have_fractional_vertices_from_five_points():
    model = book.cut(5)
    model.x.domain = pyo.UnitInterval
    points = mkm.hull(model).points
    assert len(points) == 32
    assert set(points.to_numpy().ravel()) == {0, Fraction(1, 3), Fraction(2, 3), 1}


@pytest.mark.parametrize("seed", range(6))
def test_general_integers_agree_with_qhull_and_classify_with_the_list(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-4, 5, size=(4, 3))
    sides = rng.integers(3, 9, size=4)
    model = book.polytope(matrix / 10, sides / 10, (-2, 2), pyo.Integers)
    points = np.array([x for x in itertools.product(range(-2, 3), repeat=3) if (matrix @ x <= sides).all()])
    hull = mkm.hull(model)
    assert hull.points.to_numpy().tolist() == points.tolist()
    assert len(hull.facets) == len(np.unique(np.round(ConvexHull(points).equations, 7) + 0.0, axis=0))
    by_solves = mkm.hull(model)
    assert by_solves.classify(hull.facets[-1].expression(model)) == "facet"
    for direction in rng.integers(-2, 3, size=(2, 3)).tolist():
        body = sum(a * model.x[k] for k, a in enumerate(direction))
        most = int((points @ direction).max())
        on_face = points[points @ direction == most]
        found = by_solves.classify(body <= most)
        assert found.dimension == np.linalg.matrix_rank(on_face - on_face[0])
        assert by_solves.classify(body <= most + 0.5).dimension == -1
        wrong = by_solves.classify(body <= most - 0.001)
        assert wrong == "invalid"
        assert list(wrong.witness.values()) in on_face.tolist()


@pytest.mark.slow
def test_classify_reaches_a_hull_whose_facets_are_refused():
    model = book.cut(10)
    hull = mkm.hull(model)
    assert hull.classify(model.perimeter[1]) == "facet"
    assert hull.classify(model.x[0, 1] <= 1) == "valid"
    with pytest.raises(mkm.LimitError, match="MKM_MAX_HULL_DIMENSION"):
        _ = hull.facets
    assert "not listed" in repr(hull)


def test_a_cover_is_a_facet_only_once_it_is_lifted():
    model = book.binaries(range(1, 8))
    model.weight = pyo.Constraint(expr=sum(a * model.x[k] for k, a in enumerate([11, 6, 6, 5, 5, 4, 1], 1)) <= 19)
    hull = mkm.hull(model)
    cover = "x[3] + x[4] + x[5] + x[6]"
    assert hull.classify(f"{cover} <= 3") == "valid"
    assert hull.classify(f"2 x[1] + x[2] + {cover} <= 3") == "facet"
    assert hull.classify(f"3 >= 3*x[1] + {cover}") == "invalid"
    assert "2 x[1] + x[2] + x[3] + x[4] + x[5] + x[6] <= 3" in map(repr, hull.facets)


def test_an_equation_changes_neither_a_facet_nor_counts_as_one():
    model = book.assignment(4)
    hull = mkm.hull(model)
    out_of_0 = sum(model.x[0, j] for j in (1, 2, 3))
    assert hull.classify(out_of_0 <= 1) == "valid"
    assert hull.classify(out_of_0 == 1).dimension == hull.dimension == 5
    assert hull.classify(model.x[0, 1] == 0) == "invalid"
    assert hull.classify(model.x[0, 1] >= 0) == hull.classify(model.x[0, 2] + model.x[0, 3] <= 1) == "facet"


def test_lot_sizing_has_the_inequalities_of_barany_van_roy_and_wolsey():
    model = book.lot_sizing([2, 3.5, 4], big_m=20)
    listed = mkm.hull(model, on=[model.x, "y"])
    assert (listed.dimension, len(listed.facets)) == (4, 7)
    by_solves = mkm.hull(model)
    assert [by_solves.classify(facet) for facet in listed.facets if "x" in repr(facet)] == ["facet"] * 5
    assert by_solves.classify(model.x[0] + 3.5 * model.y[1] >= 5.5) == "facet"
    assert by_solves.classify(model.setup[1]) == "valid"
    assert by_solves.classify(model.x[1] <= 7.499 * model.y[1]).witness["x[1]"] == Fraction(15, 2)


def test_an_unbounded_hull_has_rays():
    model = book.binaries([0])
    model.s = pyo.Var(domain=pyo.NonNegativeReals)
    model.rounded = pyo.Constraint(expr=model.s + model.x[0] >= 1 / 3)
    hull = mkm.hull(model, on=["x", "s"])
    assert sorted(map(repr, hull.facets)) == ["x[0] + 3 s >= 1", "x[0] <= 1", "x[0] >= 0"]
    assert hull.rays.to_numpy().tolist() == [[0, 1]]
    assert hull.classify(model.s <= 1000) == "invalid"
    model.x.domain = pyo.NonNegativeIntegers
    assert mkm.hull(model).classify(model.x[0] + 3 * model.s >= 1) == "facet"
    with pytest.raises(mkm.UnsupportedError, match=r"x\[0\] is unbounded"):
        _ = mkm.hull(model).points


def test_disjunctions_indicators_and_quadratic_rows():
    assert "6 x[1] - 7 x[0] <= 18" in map(repr, mkm.hull(book.two_boxes(), on="x").facets)
    switched = book.binaries(range(2))
    switched.t = pyo.Var(bounds=(0, 4))
    switched.rule = indicator({0: (switched.x[0], 1, switched.t <= 1), 1: (switched.x[1], 1, switched.t >= 2)})
    assert mkm.hull(switched).points.to_numpy().tolist() == [[0, 0], [0, 1], [1, 0]]
    assert mkm.hull(switched).classify(switched.t + 3 * switched.x[0] <= 4) == "facet"
    disc = pyo.ConcreteModel()
    disc.x = pyo.Var([0, 1], domain=pyo.Integers)
    disc.round = pyo.Constraint(expr=disc.x[0] ** 2 + disc.x[1] ** 2 <= 5)
    assert (len(mkm.hull(disc).points), len(mkm.hull(disc).facets)) == (21, 8)
    assert mkm.hull(disc).classify(disc.x[0] + disc.x[1] <= 3) == "facet"


def test_limits_and_bad_questions(monkeypatch):
    model = book.cut(5)
    assert mkm.hull(model, time_limit=0).classify(model.x[0, 1] <= 1) == "unknown"
    with pytest.raises(mkm.LimitError, match="time limit"):
        _ = mkm.hull(model, time_limit=0).points
    for name in ("MKM_MAX_HULL_VARIABLES", "MKM_MAX_HULL_POINTS", "MKM_MAX_FACETS"):
        with monkeypatch.context() as patch, pytest.raises(mkm.LimitError, match=name):
            patch.setenv(name, "9")
            _ = mkm.hull(model).facets
    hull = mkm.hull(model, on=["x[0,1]", "x[0,2]"])
    questions = {
        "not among": model.x[1, 2] <= 1,
        "linear": model.x[0, 1] * model.x[0, 2] <= 1,
        "two sides": pyo.inequality(0, model.x[0, 1], 1),
        "cannot read": "x[0,1] + y <= 1",
        "one inequality": True,
    }
    for message, question in questions.items():
        with pytest.raises(mkm.InputError, match=message):
            hull.classify(question)
    with pytest.raises(mkm.InputError, match="no variable 'y'"):
        mkm.hull(model, on="y")
    assert all(variable.value is None for variable in model.x.values())
