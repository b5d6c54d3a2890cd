"""A few more ways in which a table is saved, each against the same rows saved plainly."""

import gzip
import unicodedata

import pytest

import mkm_models as mkm

ROWS = [(0.5, 7.0, "no"), (1.5, 6.0, "no"), (2.0, 8.5, "no"), (4.0, 1.0, "yes"), (5.5, 2.0, "yes"), (7.0, 0.5, "yes")]


def lines(between, rows=ROWS):
    return "".join(between.join(map(str, row)) + "\n" for row in rows)


def read(tmp_path, text, **options):
    (tmp_path / "d").write_text(text, encoding="utf-8")
    return mkm.read(tmp_path / "d", **options)


@pytest.mark.parametrize(
    "text",
    [
        "# by a script, run 2\n" + lines(" ", ROWS[:3]) + "# second half\n" + lines(" ", ROWS[3:]),
        "# u v kind\n" + lines(" "),
        lines("\t", ROWS[:4]) + lines("\t\t", ROWS[4:]),
        "kind\tnote\tu\tv\nd\ts\tc\tc\nclass\tmeta\t\t\n" + lines("\t", [(k, "x", u, v) for u, v, k in ROWS]),
        "u\tv\tkind\ncontinuous\tcontinuous\tno yes\n\t\t\n" + lines("\t"),
        "INF,NUM,label\n" + lines(","),
    ],
)
def test_it_reads_as_the_plain_table(text, tmp_path):
    data = read(tmp_path, text)
    assert (data.x.tolist(), data.y.tolist(), data.warnings) == ([[u, v] for u, v, _ in ROWS], [-1] * 3 + [1] * 3, [])


def test_an_lrn_file_loses_its_key(tmp_path):
    text = "% 6\n% 3\n% 9\t1\t1\n% Key\tU\tV\n" + lines("\t", [(n, u, v) for n, (u, v, _) in enumerate(ROWS, 1)])
    data = read(tmp_path, text, label="none")
    assert (data.features, data.x.tolist()) == (["U", "V"], [[u, v] for u, v, _ in ROWS])


def test_two_unicode_forms_are_one_category(tmp_path):
    towns = [unicodedata.normalize(form, "Malmö") for form in ("NFC", "NFD")] * 2 + ["Lund"] * 2
    text = "town,label\n" + lines(",", [(town, row[2]) for town, row in zip(towns, ROWS)])
    assert read(tmp_path, text, one_hot=True).features == ["town=lund", "town=malmö"]


def test_a_total_a_cut_row_and_an_r_file_are_named(tmp_path):
    assert "row 8 looks like a total" in read(tmp_path, "u,v,label\n" + lines(",") + "20.5,25.0,\n").warnings[0]
    cut = read(tmp_path, "12,no\n" + lines(",", [(10 * n, v, k) for n, (_, v, k) in enumerate(ROWS, 3)]))
    assert cut.warnings[0].startswith("row 1 holds a number") and "lacks a cell" in cut.warnings[0]
    (tmp_path / "d.rda").write_bytes(gzip.compress(b"RDX3\nX\n\0\0\0\3\0\4\3\1"))
    with pytest.raises(mkm.InputError, match=r"an R \.rda file"):
        mkm.read(tmp_path / "d.rda")
