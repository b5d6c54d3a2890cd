"""Rounds of cuts, the two plots, and the tools' commands."""

import numpy as np
import pyomo.environ as pyo
import pytest
from tools import textbook as book

import mkm_models as mkm
from mkm_models.tools.picture import picture
from mkm_models.tools.work import working


def hole_and_clique():
    """The relaxation has 2.5 + 2, and the best stable set 2 + 1."""
    clique = [(i, j) for i in range(5, 9) for j in range(5, i)]
    m = book.stable_set(9, book.cycle(5) + clique)
    m.size = pyo.Objective(expr=sum(m.x.values()), sense=pyo.maximize)
    return m


CUTS = {
    "hole": lambda m: [sum(m.x[i] for i in range(5)) <= 2],
    "clique": lambda m: [sum(m.x[i] for i in range(5, 9)) <= 1],
}


def test_each_family_closes_its_part_of_the_gap(tmp_path):
    model = hole_and_clique()
    table = mkm.cut_rounds(model, CUTS)
    assert table["round"].tolist() == [0, 1]
    assert table["bound"].tolist() == pytest.approx([4.5, 3])
    assert table["rows"].tolist() == [0, 2]
    last = table.iloc[-1]
    assert [last["gap_closed"], last["gap_closed: hole"], last["gap_closed: clique"]] == pytest.approx(
        [1, 1 / 3, 2 / 3]
    )
    assert model.x[0].value is None and len(list(model.component_objects(pyo.Constraint))) == 1
    assert mkm.cut_rounds(model, CUTS, rounds=0)["bound"].tolist() == pytest.approx([4.5])
    figure = mkm.plot_rounds(table, tmp_path / "rounds.png")
    assert [line.get_ydata()[-1] for line in figure.axes[0].lines] == pytest.approx([3, 4, 3.5, 3])
    assert (tmp_path / "rounds.png").read_bytes().startswith(b"\x89PNG")


def test_a_family_that_cuts_off_the_optimum_closes_no_gap():
    with pytest.warns(UserWarning, match="rows of wrong cut off"):
        table = mkm.cut_rounds(hole_and_clique(), {"wrong": lambda m: [sum(m.x.values()) <= 2]})
    assert table.attrs["invalid"] == ["wrong"]
    assert table["gap_closed"].isna().all()


def area(corners):
    x, y = corners.T
    return (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def test_outlines_have_the_right_area_and_points():
    disc = book.polytope([[0, 0]], [0], None, pyo.Integers)
    disc.round = pyo.Constraint(expr=disc.x[0] ** 2 + disc.x[1] ** 2 <= 4)
    models = {"disc": disc, "triangle": book.polytope([[1, 1]], [0])}
    with working(60, None) as work:
        plain = picture(models, ["x[0]", lambda m: 2 * m.x[1] + 1], True, work)
        boxes = picture({"hull": book.two_boxes("gdp.hull")}, ["x[0]", "x[1]"], True, work)
    assert list(map(area, plain.outlines.values())) == pytest.approx([8 * np.pi, 36], rel=0.01)
    assert len(plain.pieces) == 13
    assert plain.window == pytest.approx(np.array([[-3, 3], [-5, 7]]))
    assert sorted(map(area, boxes.pieces)) == pytest.approx([6, 6])
    assert area(boxes.outlines["hull"]) == pytest.approx(38)


def test_the_commands_take_model_files(cli, tmp_path):
    for name, big_m in (("small", 5), ("loose", 20), ("tight", None)):
        mkm.export(book.lot_sizing([2, 3, 4], big_m), f"{name}.lp")
    code, audit, _ = cli("audit", "small.lp", "-o", "m.csv", "--json")
    assert (code, audit["cuts_off"], audit["better_objective"]) == (0, True, pytest.approx(36))
    assert (tmp_path / "m.csv").read_text().startswith("row,binary,tight_at,written,needed,safe")
    drawing = ["--plot", "two.png", "--x", "y[1]", "--y", "objective"]
    code, strength, _ = cli("strength", "loose.lp", "tight.lp", *drawing, "--json")
    assert (code, strength["verdict"], strength["witnesses"][0]["inside"]) == (0, "second", "loose.lp")
    assert (tmp_path / "two.png").exists()
    assert "tighter than" in cli("strength", "small.lp", "loose.lp", "tight.lp")[1]
    assert "x[0] + 3 y[1] >= 5" in cli("hull", "loose.lp", "--on", "x", "--on", "y")[1]
    _, hull, _ = cli("hull", "loose.lp", "--classify", "x[0] + 3 y[1] >= 5", "--classify", "y[1] >= 1", "--json")
    assert [line["class"] for line in hull["classified"]] == ["facet", "invalid"]
    for wrong in (["loose.lp"], ["loose.lp", "tight.lp", "--plot", "two.png"], ["loose.lp", "wine"]):
        assert cli("strength", *wrong)[0] == 2


def test_names_stay_text_in_a_notebook():
    model = book.binaries(["<b>"])
    model.name = "<script>"
    shown = mkm.hull(model)._repr_html_()
    assert "x[&lt;b&gt;] &lt;= 1" in shown and "<script>" not in shown
