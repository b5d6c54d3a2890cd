"""What `mkm label` learns from real columns, and what it refuses."""

import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.datasets import load_wine


@pytest.fixture
def table():
    wine = load_wine(as_frame=True)
    names = np.array(["barolo", "grignolino", "=barbera"])[wine.target]
    frame = wine.data.iloc[:, :7].assign(id=range(1000, 1178), note=[f"cask {n}" for n in range(178)], cellar="north")
    frame.iloc[5, 2] = np.nan
    return frame.assign(label=np.where(np.random.default_rng(0).permutation(178) >= 30, "", names)), names


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_the_table_comes_back_with_its_blanks_filled(cli, tmp_path, table, style):
    frame, names = table
    frame.to_csv(tmp_path / "in.csv", index=False, **style)
    code, found, _ = cli("label", "in.csv", "-o", "out.csv", "--json")
    back = pd.read_csv(tmp_path / "out.csv", **style)
    assert (
        code == 0
        and len(found["warnings"]) == 2
        and back.iloc[:, :-2].equals(pd.read_csv(tmp_path / "in.csv", **style).iloc[:, :-1])
    )
    added = back.label[back.confidence.notna()]
    assert (back.label.str.removeprefix("'") == names).mean() > 0.85 and not added.str.startswith("=").any()
    assert back.confidence.isna().tolist() == (frame.label != "").tolist() and back.confidence.min() > 1 / 3


def test_a_workbook_keeps_text_as_text(cli, tmp_path, table):
    table[0].to_csv(tmp_path / "in.csv", index=False)
    assert cli("label", "in.csv", "-o", "out.xlsx")[0] == 0
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows)
    assert rows[1][0].value == 14.23 and {row[-2].data_type for row in rows} == {"s"}


@pytest.mark.parametrize(
    ("labels", "output", "cause"),
    [("a,,,", "o.csv", "at least two classes"), ("a,b,a,b", "o.csv", "no blank"), ("a,b,,", "d.csv", "inputs")],
)
def test_refusals(cli, tmp_path, labels, output, cause):
    (tmp_path / "d.csv").write_text(
        "u,label\n" + "".join(f"{at},{label}\n" for at, label in enumerate(labels.split(",")))
    )
    code, _, error = cli("label", "d.csv", "-o", output)
    assert code == 2 and cause in " ".join(error.split()) and not (tmp_path / "o.csv").exists()


def overlapping(count=90):
    """A measurement that tells two alternating classes apart nearly always, and 14 of their labels."""
    truth = np.resize(["low", "high"], count)
    values = np.random.default_rng(4).normal(1500, 100, count) + 450 * (truth == "high")
    return values.round(1), truth, [*truth[:14], *[""] * (count - 14)]


def labels_of(cli, tmp_path, columns, *options):
    with open(tmp_path / "in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(zip(*([name, *cells] for name, cells in columns)))
    code, found, error = cli("label", "in.csv", "-o", "out.csv", "--json", *options)
    assert code == 0, error
    return found


@pytest.mark.parametrize(
    "spelling", ["£{:,.2f}".format, "{}%".format, lambda value: f"{value:,}".replace(",", " ").replace(".", ",")]
)
def test_amounts_teach_what_bare_numbers_do(cli, tmp_path, spelling):
    values, _, given = overlapping()
    plain = labels_of(cli, tmp_path, [("u", values), ("kind", given)])
    found = labels_of(cli, tmp_path, [("u", map(spelling, values)), ("kind", given)])
    assert found["labels"] == plain["labels"] and not found["warnings"]


@pytest.mark.parametrize("row", [3, 40])
@pytest.mark.parametrize("cell", ["-88888888", "15234", "1e300", "inf", "#DIV/0!", "15O2.3"])
def test_one_wild_cell_changes_next_to_nothing(cli, tmp_path, row, cell):
    values, truth, given = overlapping()
    noise = np.random.default_rng(1).normal(size=90).round(2)
    found = labels_of(cli, tmp_path, [("u", [*values[:row], cell, *values[row + 1 :]]), ("v", noise), ("kind", given)])
    assert (found["labels"] == truth[14:]).mean() > 0.93 and f"row {row + 2}" in found["warnings"][0]


def test_columns_of_other_kinds_do_not_drown_a_measurement(cli, tmp_path):
    values, truth, given = overlapping()
    rng = np.random.default_rng(2)
    days = [f"{day:02}.05.2023" for day in rng.integers(1, 31, 90)]
    others = [("unit", ["g"] * 90), ("day", days), ("unit", ["m"] * 90), ("gate", rng.choice([*"1234C"], 90))]
    found = labels_of(cli, tmp_path, [("u", values), *others, ("kind", given)])
    assert (found["labels"] == truth[14:]).mean() > 0.85 and not found["warnings"]


def test_a_column_of_mixed_codes_is_learnt_from(cli, tmp_path):
    gates = np.resize([*"1234C"], 40)
    truth = np.where(np.isin(gates, ["2", "C"]), "p", "q")
    assert labels_of(cli, tmp_path, [("gate", gates), ("kind", [*truth[:15], *[""] * 25])])["labels"] == [*truth[15:]]


@pytest.mark.parametrize(
    "classes", [("3.2", "3.20", "3.3"), ("null", "some", "all"), ("-1", "0", "1"), ("+", "-", "±")]
)
def test_every_given_label_is_a_class(cli, tmp_path, classes):
    values = [10 * (row % 3) + row / 50 for row in range(24)]
    found = labels_of(cli, tmp_path, [("u", values), ("kind", [*classes * 4, *[""] * 12])])
    assert found["rows"] == list(range(12, 24))
    assert pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False).kind.tolist() == [*classes * 8]


def test_its_own_output_can_be_labelled_again(cli, tmp_path):
    values, _, given = overlapping()
    labels_of(cli, tmp_path, [("u", values), ("kind", given)])
    (tmp_path / "more.csv").write_text((tmp_path / "out.csv").read_text() + "1990.5,,\n")
    assert cli("label", "more.csv", "-o", "again.csv", "--json")[1]["labels"] == ["high"]


def test_the_only_column_that_can_be_the_label_is_found(cli, tmp_path):
    values, _, given = overlapping()
    plain = labels_of(cli, tmp_path, [("u", values), ("kind", given)])
    found = labels_of(cli, tmp_path, [("kind", given), ("u", values), ("remark", ["seen", *[""] * 89])])
    assert found["labels"] == plain["labels"] and "'kind' was taken as the label" in found["warnings"][0]
