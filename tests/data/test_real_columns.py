"""The columns, margins and labels that real tables have."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import near

import mkm_models as mkm
from mkm_models.data.links import read_links
from mkm_models.estimators import AutoS3VMClassifier


@pytest.fixture
def read(tmp_path):
    def reading(text, **options):
        (tmp_path / "data").write_text(text, "utf-8")
        return mkm.read(tmp_path / "data", **options)

    return reading


def column(cells, labels=None):
    labels = labels or "ab" * len(cells)
    return "u;label\n" + "".join(f"{cell};{label}\n" for cell, label in zip(cells, labels))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,250", "$7.50", "($3.00)", "-$2"], [1250, 7.5, -3, -2]),
        (["1.250,00 €", "7,50 €", "3,00- €", "12"], [1250, 7.5, -3, 12]),
        (["12%", "7.5 %", "0.3"], [0.12, 0.075, 0.3]),
        (["4 310,5", "12\u00a0000", "7,25"], [4310.5, 12000, 7.25]),
        (["CHF 1'200.50", "CHF 3"], [1200.5, 3]),
        (["12,34,567.5", "−2"], [1234567.5, -2]),
        (["3.5 kg", "12 kg"], [3.5, 12]),
    ],
)
def test_amounts_are_numbers(read, cells, values):
    assert read(column(cells)).x[:, 0] == near(values, 1e-12)


def test_another_column_settles_the_decimal_mark(read):
    assert read("u;v;label\n1,200;0.5;a\n3,400;1.5;b\n").x[:, 0].tolist() == [1200, 3400]
    assert read("u;v;label\n1,200;0,5;a\n3,400;1,5;b\n").x[:, 0].tolist() == [1.2, 3.4]


def test_a_workbooks_numbers_are_beyond_doubt(tmp_path):
    book = openpyxl.Workbook()
    for row in [["u", "v", "label"], [1.234, "2,5", "a"], [5.678, "1 000,5", "b"]]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert mkm.read(tmp_path / "t.xlsx").x.tolist() == [[1.234, 2.5], [5.678, 1000.5]]


@pytest.mark.parametrize(
    "cells",
    [["7", "8", "9", "X"], ["3.1.4", "3.2", "3.10.0", "4.0"], ["01.02.2021", "2.2.2021", "03.02.21", "4.2.2021"]],
)
def test_codes_versions_and_dates_are_categories(read, cells):
    assert read(column(cells * 2), one_hot=True).features == [f"u={cell.lower()}" for cell in sorted(cells)]
    with pytest.raises(mkm.InputError, match="one_hot") as refusal:
        read(column(cells * 2))
    assert "decimal" not in str(refusal.value)


def test_a_word_among_measurements_is_no_category(read):
    text = column(["0.5", "1.25", "n.d.", "2.75"])
    with pytest.raises(mkm.InputError, match=r"row 4.*missing='impute'"):
        read(text, one_hot=True)
    data = read(text, one_hot=True, missing="impute")
    assert data.x[:, 0].tolist() == [0.5, 1.25, 1.5, 2.75] and "'n.d.'" in data.warnings[0]


def test_a_repeated_heading_matters_only_if_it_is_named(read):
    text = "u,v,u,label\n1,2,3,a\n4,5,6,b\n"
    assert read(text).x.tolist() == [[1, 2, 3], [4, 5, 6]] and read(text, drop=[3]).features == ["u", "v"]
    with pytest.raises(mkm.InputError, match=r"more than once.*drop=1.*drop=3"):
        read(text, drop=["u"])


@pytest.mark.parametrize(
    "text",
    [
        "u,v,kind\n1,2,a\n3,4,b\n5,6\n7,8\n9,1\n",
        "u,v,kind\n1,2,a,\n3,4,b,\n5,6,,\n7,8,,\n9,1,,\n",
        "u,v,kind\n1,2,a\n3,4,b,,\n5,6\n7,8,\n9,1,\n",
        "Survey, spring\nu,v,kind\n1,2,a\n3,4,b\n5,6\n7,8\n9,1\n",
        "u v kind\n1 2 a\n3 4 b\n5 6\n7 8\n9 1\n",
        "u,v,kind\ncm,kg,\n1,2,a\n3,4,b\nu,v,kind\n5,6,\nafter lunch\n7,8,\n9,1,\nTotal,21,\nSource: us\n",
    ],
)
def test_ragged_ends_and_lines_that_are_no_data(read, text):
    data = read(text)
    assert data.x.tolist() == [[1, 2], [3, 4], [5, 6], [7, 8], [9, 1]] and data.y.tolist() == [-1, 1, 0, 0, 0]
    assert data.features == ["u", "v"]


@pytest.mark.parametrize(
    "rows", ["1,2,a\n3,4,b\n5,6,a\n7,8", "1,2,a\n3,b\n5,a\n7,8,b\n", "1,2,a\n3,4,5,b\n5,6,7,a\n7,8,b\n9,1,a\n"]
)
def test_rows_that_are_cut_or_shifted_are_refused(read, rows):
    with pytest.raises(mkm.InputError, match=r"row \d has \d cells"):
        read("u,v,kind\n" + rows)


@pytest.mark.parametrize(
    ("first", "second"), [("2.5", "2.50"), ("007", "7"), ("1000", "1E3"), ("9" * 18, "9" * 17 + "8")]
)
def test_codes_that_are_equal_as_numbers_are_two_classes(read, first, second):
    assert set(read(column([1, 2], [first, second])).classes) == {first, second}


def test_spellings_of_a_whole_number_are_one_class(read):
    assert read(column(range(5), ["1", "+1", "1.0", "1.000000e+00", "0"])).y.tolist() == [1, 1, 1, 1, -1]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("labels", "named", "unlabelled"),
    [
        (["a", "b", "", ""], None, [2, 3]),
        (["a", "b", "?", "unlabelled"], None, [2, 3]),
        (["a", "b", "N/A", "N/A"], None, [2, 3]),
        (["a", "NA", "NA", ""], None, [3]),
        (["a", "b", "null", ""], "null", [2, 3]),
        (["a", "?", "?", ""], "blank", [3]),
        (["-1", "1", "1", ""], None, [3]),
        (["0", "1", "9", "9"], 9, [2, 3]),
    ],
)
def test_files_arrays_and_estimators_agree_on_what_is_unlabelled(read, labels, named, unlabelled):
    x = np.arange(4.0)[:, None]
    from_file = read(column(range(4), labels), unlabelled_as=named)
    frame = mkm.read(pd.DataFrame({"u": x[:, 0], "label": labels}), unlabelled_as=named)
    for data in (from_file, frame, mkm.from_arrays(x, labels, unlabelled_as=named)):
        assert np.flatnonzero(data.y == 0).tolist() == unlabelled
    fitted = AutoS3VMClassifier(unlabelled_as=named).fit(x, labels)
    assert set(fitted.classes_) == set(from_file.classes)


def test_between_two_markers_nothing_is_guessed(read):
    with pytest.raises(mkm.InputError, match=r"3 classes.*unlabelled_as='NA'"):
        read(column(range(4), ["a", "b", "NA", ""]))
    with pytest.raises(mkm.InputError, match="3 classes"):
        mkm.from_arrays(np.eye(4), [-1, 0, 1, None])
    with pytest.raises(mkm.InputError, match="either could mark"):
        read(column(range(4), ["a", "b", "NA", "null"]))
    with pytest.raises(mkm.InputError, match="either could mark"):
        AutoS3VMClassifier().fit(np.eye(4), ["a", "b", "NA", "-1"])
    with pytest.warns(UserWarning, match="both blanks and -1"):
        assert AutoS3VMClassifier().fit(np.eye(4), [-1, 0, 1, np.nan]).classes_.tolist() == [-1, 0, 1]


def test_links_as_spreadsheets_and_other_programs_write_them(tmp_path):
    path = tmp_path / "links"
    path.write_text("first;second;kind\n2.1E+01;4,0;same\n1,200;1 300;Different\n")
    assert read_links(path, 2000) == ((20, 3, "same"), (1199, 1299, "different"))
    path.write_text("3 0 -1\n1 4 1\n")
    with pytest.raises(mkm.InputError, match=r"first,second,kind.*add 1.*`same` for 1"):
        read_links(path, 9)
