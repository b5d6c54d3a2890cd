"""Refusals that name their place, the options that answer them, and splitting."""

import gzip
import tracemalloc

import numpy as np
import pytest
from support import blobs, near

import mkm_models as mkm


@pytest.fixture
def read(tmp_path):
    def reader(text, **options):
        (tmp_path / "data.csv").write_text(text)
        return mkm.read(tmp_path / "data.csv", **options)

    return reader


GAPS = "a,b,label\n1,2,x\n3,,y\n5,6,y\n"
WORDS = "a,colour,label\n1,red,x\n3,Blue,y\n5,RED,y\n"
THREE = "a,label\n1,x\n2,y\n3,z\n4,x\n5,y\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GAPS, r"row 3, column 'b'.*missing='drop'"),
        (GAPS.replace(",,", ",NaN,"), r"row 3, column 'b'"),
        (GAPS.replace(",,", ",inf,"), r"row 3, column 'b': the value is infinite"),
        (GAPS.replace(",,", ",4O,"), r"row 3, column 'b': '4O' is not a number"),
        (GAPS.replace(",,", ",1_0,"), r"'1_0' is not a number"),
        (GAPS.replace(",,", ","), r"row 3 has 2 cells"),
        ("1,oops,0\n3,4,1\n5,6,0\n7,8,1\n", r"row 1, column 2: 'oops'"),
        (WORDS, r"column 'colour' holds text.*row 2.*one_hot=True"),
        (THREE, r"3 classes.*row 4.*classes='A,B'"),
        ("a;label\n1,234;0\n5,678;1\n", r"row 2, column 'a'.*`decimal"),
        ("a;label\n1,5;0\n2.5;1\n", r"row 3, column 'a'.*`decimal"),
        ("a,label,label\n1,2,0\n3,4,1\n", "more than once.*label=2.*label=3"),
        ("a,b,label\n", "no rows of data"),
        ("", "no data"),
        ("1 1:2 1:3\n-1 1:1\n", r"row 1, feature 1: the index appears twice"),
        ("1 1:2\n-1 1:x\n", r"row 2, feature 1: 'x'"),
        ("1 1:2\n-1 2147483648:1\n", r"row 2 has the feature index 2147483648.*MKM_MAX_CELLS"),
    ],
)
def test_a_refusal_names_row_column_and_cause(read, text, message):
    with pytest.raises(mkm.InputError, match="data.csv: .*" + message):
        read(text)


def test_the_options_that_answer_them(read):
    assert read(GAPS, missing="drop").rows.tolist() == [0, 2]
    assert read(GAPS, missing="impute").x[:, 1].tolist() == [2, 4, 6]
    assert read(WORDS, one_hot=True).x.tolist() == [[1, 0, 1], [3, 1, 0], [5, 0, 1]]
    assert read(WORDS, drop=["colour"]).features == read(WORDS, drop=[2]).features == ["a"]
    assert read(THREE, classes="z,x").y.tolist() == [-1, 1, -1]
    assert read(THREE, classes="z,rest").y.tolist() == [-1, -1, 1, -1, -1]
    assert [read("a;label\n1,234;0\n5,678;1\n", decimal=mark).x[0, 0] for mark in ",."] == [1.234, 1234]
    assert read("10,20,30\n1,2,0\n3,4,1\n", header=True).features == ["10", "20"]
    assert read("1,2\n3,4\n5,6\n", label="none").x.shape == (3, 2)


def test_ids_and_wide_scales_get_a_warning(read):
    text = "patient_id,a,label\n" + "".join(f"{1000 + 37 * n},{n % 3 / 10},{n % 2}\n" for n in range(20))
    first, second = read(text).warnings
    assert "drop='patient_id'" in first and "Dataset.scale" in second and not read(text, drop=[1]).warnings


def test_an_archive_bomb_is_refused_in_little_memory(tmp_path):
    (path := tmp_path / "bomb.gz").write_bytes(gzip.compress(bytes(1 << 24)) * 200)
    tracemalloc.start()
    with pytest.raises(mkm.LimitError, match="MKM_MAX_BYTES"):
        mkm.read(path)
    assert tracemalloc.get_traced_memory()[1] < 40e6
    tracemalloc.stop()


def test_splits_are_seeded_stratified_and_disjoint():
    data = mkm.read("wdbc")
    split, hidden = data.split(0.4, seed=1), data.hide_labels(50, 70, seed=1)
    for part in (split, hidden):
        assert sorted([*part.rows, *part.test.rows]) == list(range(569)) and (np.diff(part.rows) > 0).all()
    assert len(split.test) == 228 and split.y.mean() == near(data.y.mean(), 0.01)
    assert ((hidden.y != 0).sum(), (hidden.y == 0).sum()) == (50, 70) and (hidden.truth == data.y[hidden.rows]).all()
    assert data.split(0.4, seed=1).digest == split.digest != data.split(0.4, seed=2).digest


def test_scaling_and_filling_never_see_the_test_rows():
    x = blobs(0, 20).x.copy()
    x[3, 0] = np.nan
    data = mkm.from_arrays(x, blobs(0, 20).y, missing="impute").scale("standard").holding_out(np.arange(10, 20))
    assert data.transform.fill[0] == near(np.nanmean(x[:10, 0]))
    assert data.x.mean(axis=0) == near([0, 0]) and data.x.std(axis=0) == near([1, 1])
    assert data.test.x[:, 1] == near((x[10:, 1] - x[:10, 1].mean()) / x[:10, 1].std())


OPTIONS = {
    "house-votes-84.data": {"label": 1, "one_hot": True, "missing": "impute"},
    "flare.data2": {"label": "C", "classes": "0,rest", "one_hot": True, "drop": ["M", "X"]},
}


@pytest.mark.slow
def test_every_reference_file_opens_with_its_published_size(shared):
    sizes = {
        line.split("`")[1]: line.split("|")[2].split()
        for line in (shared / "data/SOURCES.md").read_text().splitlines()
        if line.startswith("| `") and (shared / "data" / line.split("`")[1]).is_file()
    }
    assert len(sizes) > 30
    for name, (rows, _, features, *_) in sizes.items():
        options = {"label": 1, "classes": "1,rest"} if name.endswith(".csv.gz") else OPTIONS.get(name, {})
        data = mkm.read(shared / "data" / name, **options)
        assert (len(data), len(data.transform.columns)) == (int(rows), int(features.strip(","))) and data.y.all()
