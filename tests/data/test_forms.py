"""Any table, saved in any of the forms that people use, reads back equal; and garbage gives our own error."""

import bz2
import contextlib
import csv
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

import mkm_models as mkm

SPELLINGS = [
    ("0", "1"),
    ("1", "2"),
    ("2", "4"),
    ("-1", "+1"),
    ("-1.0", "1.0"),
    ("bénin", "Malin"),
    ("no", "yes"),
    ("9", "10"),
]


def table(rng):
    size, width = int(rng.integers(6, 15)), int(rng.integers(1, 5))
    x = np.round(rng.normal(size=(size, width)) * 10.0 ** rng.integers(-1, 3, width), int(rng.integers(1, 5)))
    x[0, 0] = 0.5  # settles the decimal mark
    return x, rng.permutation(np.resize([-1, 1, -1, 1, 0], size))


def pack(raw, rng):
    return [bytes, gzip.compress, bz2.compress][rng.integers(3)](raw)


def same(data, x, y):
    assert data.x.tolist() == x.tolist() and data.y.tolist() == y.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_text_tables(seed, tmp_path):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    for _ in range(40):
        x, y = table(rng)
        delimiter, header, names = pick(",", ";", "\t", " "), pick(True, True, False), pick(*SPELLINGS)
        mark, at = pick(".", ","), pick(0, x.shape[1], int(rng.integers(x.shape[1] + 1)))
        rows = [[repr(value).replace(".", mark) for value in row] for row in x.tolist()]
        for row, label in zip(rows, y):
            blank = "?" if delimiter == " " else pick("", "?")
            row.insert(at, pick(str.lower, str.upper, str)(names[int(label > 0)]) if label else blank)
        if header:
            rows.insert(0, [f"größe{n}" for n in range(x.shape[1])])
            rows[0].insert(at, pick("label", "Label"))
            if delimiter != " " and pick(True, False):
                rows = [[str(n - 1) if n else pick("", "Unnamed: 0"), *row] for n, row in enumerate(rows)]
        out = io.StringIO()
        csv.writer(
            out, delimiter=delimiter, quoting=pick(csv.QUOTE_ALL, csv.QUOTE_MINIMAL), lineterminator="\n"
        ).writerows(rows)
        lines = out.getvalue().splitlines()
        if pick(True, False) and '"' not in out.getvalue():
            lines = [" " + line.replace(delimiter, f" {delimiter} ") for line in lines]
        lines.insert(int(rng.integers(1, len(lines))), pick("", delimiter * (len(rows[0]) - 1)))
        title = pick(
            [], ["Measurements of the spring survey", ""], ["Survey" + delimiter.strip(" ") * (len(rows[0]) - 1)]
        )
        text = pick("\n", "\r\n", "\r").join([*title, *lines, ""])
        (path := tmp_path / "table").write_bytes(pack(text.encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")), rng))
        try:
            same(mkm.read(path, label=None if header or at == x.shape[1] else at + 1), x, y)
        except (AssertionError, mkm.InputError) as error:
            pytest.fail(f"{error}\n{text!r}")


@pytest.mark.parametrize("seed", range(6))
def test_workbooks_arff_and_frames(seed, tmp_path):
    x, y = table(np.random.default_rng(seed))
    words = [["no", None, "yes, sir"][label + 1] for label in y]
    book = openpyxl.Workbook()
    for row in [["A title"], [], [None, "label", *map(chr, range(97, 97 + x.shape[1]))]]:
        book.active.append(row)
    for word, row in zip(words, x.tolist()):
        book.active.append([None, word, *row])
    book.save(tmp_path / "t.xlsx")
    head = "% note\n@RELATION t\n" + "".join(f"@attribute 'f {n}' numeric\n" for n in range(x.shape[1]))
    head += "@attribute class {no,'yes, sir'}\n@data\n"
    cells = [[*map(repr, row), f"'{word}'" if word else "?"] for row, word in zip(x.tolist(), words)]
    (tmp_path / "dense.arff").write_text(head + "\n".join(map(", ".join, cells)))
    sparse = ["{" + ", ".join(f"{n} {c}" for n, c in enumerate(row) if c not in ("0.0", "'no'")) + "}" for row in cells]
    (tmp_path / "sparse.arff").write_text(head + "\n".join(sparse))
    frame = pd.DataFrame(x).assign(target=words)
    frame.to_csv(tmp_path / "pandas.csv")
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.write(tmp_path / "pandas.csv", "inner.csv")
    for source in [*tmp_path.iterdir(), frame]:
        same(mkm.read(source), x, y)
    same(mkm.from_arrays(x, words), x, y)


@pytest.mark.parametrize("seed", range(10))
def test_libsvm(seed, tmp_path):
    rng = np.random.default_rng(seed)
    x, y = table(rng)
    x[2:] *= rng.integers(0, 2, x[2:].shape)
    x[1, -1] = 3
    out = io.BytesIO()
    dump_svmlight_file(x, y, out, zero_based=seed % 2 == 0, comment="a note", query_id=y + 5 if seed % 3 == 0 else None)
    lines = [line.split() for line in out.getvalue().decode().splitlines()]
    text = "".join(" ".join([w[0], *(w[1:] if w[0] == "#" else rng.permutation(w[1:]))]) + " # end\r\n" for w in lines)
    (path := tmp_path / "data").write_bytes(pack(text.encode(), rng))
    assert mkm.read(path).x == pytest.approx(x) and mkm.read(path).y.tolist() == y.tolist()


def test_a_libsvm_test_file_of_another_width(tmp_path):
    for name, text in {
        "train": "1 1:1 3:3\n-1 2:2",
        "narrow": "1 2:5",
        "wide": "-1 1:7 9:1",
        "zero": "1 0:4 2:6",
    }.items():
        (tmp_path / name).write_text(text)
    tests = {name: mkm.read(tmp_path / "train").with_test(tmp_path / name) for name in ("narrow", "wide", "zero")}
    assert [data.test.x.tolist() for data in tests.values()] == [[[0, 5, 0]], [[7, 0, 0]], [[4, 0, 6]]]
    assert "ignored" in tests["wide"].warnings[0] and "count from 0" in tests["zero"].warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_arbitrary_bytes_give_our_own_error(seed, tmp_path):
    rng, path, book = np.random.default_rng(seed), tmp_path / "file", io.BytesIO()
    pd.DataFrame({"a": [1, 2], "label": [0, 1]}).to_excel(book)
    samples = [b'a;b;label\n1,5;"2";x\n3;4;y\n', b"1 1:2 4:1e3\n-1 qid:1 2:.5\n", b"1 2 1\n3 4 0\n", book.getvalue()]
    samples += [b"@relation r\n@attribute a real\n@attribute c {x,y}\n@data\n1,x\n{0 2}\n", gzip.compress(samples[0])]
    pieces = [b"", b"\n", b",", b'"', b":", b" ", b"\0", b"\xff\xfe", b"nan", b"1e999", b"{", b"#", b"9" * 25, b"-"]
    outcomes = set()
    for _ in range(400):
        raw = bytearray(samples[seed] if rng.random() < 0.9 else rng.bytes(int(rng.integers(60))))
        for _ in range(rng.integers(4)):
            at = int(rng.integers(len(raw) + 1))
            raw[at : at + int(rng.integers(6))] = pieces[rng.integers(len(pieces))]
        path.write_bytes(raw)
        outcome = "refused"
        with contextlib.suppress(mkm.InputError):
            outcome = bool(np.isfinite(mkm.read(path, one_hot=True).x).all())
        outcomes.add(outcome)
    assert outcomes == {"refused", True}
