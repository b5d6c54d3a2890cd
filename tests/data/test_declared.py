"""What a file declares beats a guess, an option beats both, and a guess that may lose data says so."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

import mkm_models as mkm

HEAD = "@relation r\n@attribute u real\n@attribute v real\n@attribute kind {no,yes}\n@data\n"


@pytest.fixture
def read(tmp_path):
    def reading(content, **options):
        (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
        return mkm.read(tmp_path / "data", **options)

    return reading


def workbook(sheets, hidden=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.active = len(sheets) - 1
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "1\t2\tno\n3\t4\tyes\n",
        HEAD + "1,2,no,\n3,4,yes,\n",
        HEAD + "1,2,no % 5, or so\n3,4,yes\n",
        "1,'2','no'\n3,'4','yes'\n",
        "@relation r\n@attribute k {no,yes}\n@attribute u real\n@attribute v real\n@attribute w real\n"
        "@inputs u, v\n@outputs k\n@data\nno,1,2,9\nyes,3,4,9\n",
    ],
)
def test_other_spellings_of_one_table(read, text):
    data = read(text)
    assert (data.x.tolist(), data.y.tolist(), data.classes) == ([[1, 2], [3, 4]], [-1, 1], ("no", "yes"))


@pytest.mark.parametrize("values", [("7", "8", "9"), ("Bb", "BB", "bb"), ("EU", "NA", "SA")])
def test_declared_categories(read, values):
    rows = "".join(f"{value},{at % 2}\n" for at, value in enumerate(values))
    arff = read(f"@relation r\n@attribute g {{{','.join(values)}}}\n@attribute c {{0,1}}\n@data\n{rows}", one_hot=True)
    frame = pd.DataFrame({"g": pd.Categorical(values), "label": [0, 1, 0]})
    for data in (arff, mkm.read(frame, one_hot=True)):
        assert (data.x @ data.x.T == np.eye(3)).all() and (data.with_test(frame).test.x == data.x).all()


@pytest.mark.parametrize(
    ("text", "options", "warning"),
    [
        ("7.5,a\n1,2,a\n3,4,b\n5,6,a\n", {}, "row 1 holds a number"),
        ("pay;label\n800;a\n2.400;b\n", {}, "column 'pay'.*decimal"),
        ("zone,label\nEU,a\nNA,b\nSA,b\n", {"one_hot": True, "missing": "drop"}, "column 'zone': NA"),
        ("name,label\n" + "".join(f"n{at},{at % 2}\n" for at in range(12)), {"one_hot": True}, "nearly every row"),
        ("-1 1:1\n0 1:2\n1 1:3\n", {}, "unlabelled_as=-1"),
    ],
)
def test_warnings(read, text, options, warning):
    assert pd.Series(read(text, **options).warnings).str.contains(warning).any()


def saved(save):
    save(buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('p,t,label\n"4,100","2,3",a\n"5,300","1,7",b\n', {"drop": ["t"]}, "could be a decimal mark"),
        ("p,label\n€12,a\n€14,a\n$15,b\n", {}, "row 4.*another unit"),
        ("p,label\n1,a\n".encode("utf-16-le"), {}, "encoding='utf-16-le'"),
        ("p,q,label\n1,,a\n2,,b\n", {"missing": "impute"}, "column 'q' has no values"),
        ("p,label\n1,0\n2,1\n3,-1\n", {}, "unlabelled_as='-1'"),
        (HEAD + "1,2,no,{3}\n", {}, "instance weight"),
        (workbook({"s": [["p", "q", "label"], [1, "=A2", "a"], [2, "=A3", "b"]]}), {}, "no saved value"),
        (workbook({"About": [["words"], ["more"]], "Rows": [[1, 2]]}), {}, "'About' was read.*sheet.*'Rows'"),
        (workbook({"s": [[1, 2]]}), {"sheet": "t"}, "no sheet 't'"),
        (saved(lambda file: np.save(file, np.eye(2))), {}, "NumPy.*from_arrays"),
        (saved(lambda file: np.savez(file, a=np.eye(2), b=[1])), {}, "NumPy.*from_arrays"),
        (saved(lambda file: savemat(file, {"x": np.eye(2)})), {}, "MATLAB"),
        (b"PAR1\x15\x00\x15", {}, "Parquet"),
        ("1,a\n", {"encoding": "nonsense"}, "encoding='nonsense'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(read, content, options, message):
    with pytest.raises(mkm.InputError, match=message):
        read(content, **options)


def test_sheets(read):
    book = workbook({"old": [[1, "a"], [2, "b"]], "new": [[5, "a"], [6, "b"]]}, hidden=["old"])
    assert [read(book, **choice).x[0, 0] for choice in ({}, {"sheet": "Old"})] == [5, 1]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(read, encoding):
    for classes in [("früh", "été"), ("a", "b")] + ([("山", "川"), ("да", "нет")] if encoding != "cp1252" else []):
        assert read(f"u,label\n1,{classes[0]}\n2,{classes[1]}\n".encode(encoding)).classes == classes
    assert read("u,label\n1,да\n2,нет\n".encode("cp1251"), encoding="cp1251").classes == ("да", "нет")


def test_markers_of_unlabelled_rows(read, tmp_path):
    assert read("1,a\n2,b\n3,c\n4,unlabeled\n", classes="a,rest").y.tolist() == [-1, 1, 1, 0]
    data = read("0 1:1\n1 1:2\n-1 1:3\n", unlabelled_as=-1)
    assert data.y.tolist() == data.with_test(tmp_path / "data").test.y.tolist() == [-1, 1, 0] and not data.warnings
    assert mkm.from_arrays(data.x, [0, 1, -1], unlabelled_as=-1).y.tolist() == [-1, 1, 0]


def test_libsvm_indices_match_as_written(read, tmp_path):
    (tmp_path / "test").write_text("1 0:9 1:5 2:6\n")
    assert read("1 1:1 2:2\n-1 1:3 2:4\n").with_test(tmp_path / "test").test.x.tolist() == [[5, 6]]


def test_a_named_set_knows_its_label(shared, monkeypatch):
    monkeypatch.setenv("MKM_DATA_DIR", str(shared / "data"))
    assert mkm.read("usps", classes="3,8").x.shape == (332, 256)


def test_many_short_rows_are_refused_before_they_are_split(read):
    with pytest.raises(mkm.LimitError, match="8,000,000 rows"):
        read("1,2,a\n" * 8_000_000)


def test_two_spellings_of_an_accent_are_one_label(read):
    assert read("1,caf\u00e9\n2,cafe\u0301\n3,tea\n").y.tolist() == [-1, -1, 1]
