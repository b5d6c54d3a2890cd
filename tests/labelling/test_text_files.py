"""A text file comes back with every byte but the filled cells and the added column."""

import gzip
import re

import numpy as np
import openpyxl
import pytest

import mkm_models as mkm

ODD = [
    "007",
    "1.10",
    "=A1+1",
    "o'clock",
    'a 5" nail',
    "one, two; three",
    "é",
    "two\nlines",
    "+49 30",
    "12E3",
    "",
    "NA",
    "#4",
]
CLASSES = [("no", "yes"), ("+", "-"), ("1.1", "1.10"), ("NA", "EU"), ("sûr", "pas sûr, non"), ("0", "1")]
ENCODINGS = [("", "utf-8"), ("\ufeff", "utf-8"), ("", "cp1252"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")]
CONFIDENCE = "\0"  # stands for any confidence in the text that is expected


def saved_table(rng):
    """One table in a random dress: its text, the text that is expected back, and its encoding."""

    def pick(choices):
        return choices[rng.integers(len(choices))]

    def quoted(cell, always):
        needs_quotes = always or re.search(f'[{delimiter}"\n]', cell)
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    delimiter = pick(",;\t|")
    mark = pick(".,")
    classes = pick(CLASSES)
    style = pick(["minimal", "minimal", "all", "padded"])
    label_at = pick([1, 4, 4])
    is_ragged = label_at == 4 and pick([True, False])
    ends = pick([["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
    names = pick(["", "name"])

    def line(cells):
        return (delimiter + " " * (style == "padded")).join(quoted(cell, style == "all") for cell in cells)

    def arranged(name, note, size, weight, label):
        cells = [name, note, size, weight]
        return [*cells[:label_at], label, *cells[label_at:]]

    pairs = [(text, text) for text in pick([[], ["Spring survey", ""], ["# in cm", "% by hand"]])]
    header = line(arranged(names, "note", "size", "weight", "label"))
    pairs.append((header, header + delimiter + quoted("confidence", style == "all")))
    for row in range(20):
        size, weight = (f"{9 * (row % 2) + row / step:.2f}".replace(".", mark) for step in (17, 23))
        cells = arranged(f"r{row}", pick(ODD), size, weight, classes[row % 2])
        filled = line(cells)
        if row < 8:
            pairs.append((filled, filled + delimiter + quoted("", style == "all")))
            continue
        blank = line(cells[:-1] if is_ragged else [*cells[:label_at], "", *cells[label_at + 1 :]])
        pairs.append((blank, filled + delimiter + quoted(CONFIDENCE, style == "all" or mark == delimiter)))
        if rng.random() < 0.1:
            pairs.append((pick(["", "# second shift", delimiter * 4]),) * 2)
    breaks = [*(pick(ends) for _ in pairs[1:]), pick(["", ends[0], 2 * ends[0], ends[0] + "\x1a"])]
    start, encoding = pick(ENCODINGS)
    before, after = (start + "".join(text + end for text, end in zip(texts, breaks)) for texts in zip(*pairs))
    return before, re.escape(after).replace(CONFIDENCE, rf"[01]\{mark}\d\d\d"), encoding


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_all_else_is_unchanged_and_the_labels_are_the_same(cli, tmp_path, seed):
    rng = np.random.default_rng(seed)
    for _ in range(20):
        text, expected, encoding = saved_table(rng)
        (tmp_path / "in.txt").write_bytes(text.encode(encoding))
        code, _, error = cli("label", "in.txt", "-o", "out.txt", "--drop", "note")
        assert code == 0, (error, text)
        found = (tmp_path / "out.txt").read_bytes().decode(encoding)
        assert re.fullmatch(expected, found), (text, found)


def labelled(cli, tmp_path, text, source="in.txt", output="out.txt"):
    (tmp_path / source).write_bytes(text.encode())
    code, _, error = cli("label", source, "-o", output)
    assert code == 0, error
    return re.sub(r"0\.\d{3}\b", "C", (tmp_path / output).read_bytes().decode())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            '"u" "kind"\n"r1"  1 "a"\n"r2"  9 "b"\n"r3"  2 NA\n"r4"  8 NA\n',
            '"u" "kind" confidence\n"r1"  1 "a" ?\n"r2"  9 "b" ?\n"r3"  2 "a" C\n"r4"  8 "b" C\n',
        ),
        ("u,kind\nr1,1,a\nr2,9,b\nr3,2,\nr4,8,\n", "u,kind,confidence\nr1,1,a,\nr2,9,b,\nr3,2,a,C\nr4,8,b,C\n"),
        ("1,a\n9,b\n2,?\n8,?", "1,a,\n9,b,\n2,a,C\n8,b,C"),
        ("# u kind\n1 a\n9 b\n2 ?\n8 ?\n", "# u kind confidence\n1 a ?\n9 b ?\n2 a C\n8 b C\n"),
        ("1\t\ta\n9\tb\n2\t\t?\n8\t?\n", "1\t\ta\t?\n9\tb\t?\n2\t\ta\tC\n8\tb\tC\n"),
        (
            "u,v,kind\n1,1,=f(1)\n9,7,b\nu,v,kind\n2,1,\n8,7,\nTotal,16,\n",
            "u,v,kind,confidence\n1,1,=f(1),\n9,7,b,\nu,v,kind,confidence\n2,1,'=f(1),C\n8,7,b,C\nTotal,16,\n",
        ),
        (
            "-1 1:1 # one\r\n+1 1:9\r\n? 1:2\r\n1:8\r\n",
            "-1 1:1 # one\r\n+1 1:9\r\n-1 1:2 # confidence C\r\n+1 1:8 # confidence C\r\n",
        ),
    ],
)
def test_dialects_come_back_as_they_were(cli, tmp_path, text, expected):
    assert labelled(cli, tmp_path, text) == expected


def test_an_arff_file_gains_an_attribute(cli, tmp_path):
    head = "% ours\n@relation r\n@attribute u real\n@attribute kind {a,'b c'}\n"
    found = labelled(cli, tmp_path, head + "@data\n1,a % first\n9,'b c'\n2,?\n8,?\n", "in.arff", "out.arff")
    assert found == head + "@attribute confidence numeric\n@data\n1,a,? % first\n9,'b c',?\n2,a,C\n8,'b c',C\n"
    labelled(cli, tmp_path, head + "@data\n{}\n{0 9,1 'b c'}\n{0 1, 1 ?}\n{0 8,1 ?}\n", "in.arff", "out.arff")
    assert mkm.read(tmp_path / "out.arff", label="kind", drop=["confidence"]).y.tolist() == [-1, 1, -1, 1]


def test_other_separators_and_compression_follow_the_name(cli, tmp_path):
    text = "Title\n\n,u,kind\nr1,1,+\nr2,9,-\n# note\nr3,2,\nr4,8,\n"
    expected = "Title\n\n,u,kind,confidence\nr1,1,+,\nr2,9,-,\n# note\nr3,2,+,C\nr4,8,-,C\n"
    assert labelled(cli, tmp_path, text, "in.csv", "out.tsv") == expected.replace(",", "\t")
    assert cli("label", "in.csv", "-o", "out.csv.gz")[0] == 0
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).startswith(b"Title\n\n,u,kind,confidence\n")


def test_a_cell_becomes_a_number_only_if_it_reads_back_the_same(cli, tmp_path):
    texts = ["1234567890123456789", "2.50", "3E2", "+44", "007", "-0", "1.", "=1+1", "5%", "TRUE"]
    rows = "".join(
        f"{cell},{9 * (at % 2)},{'ab'[at % 2] * (at < 4)}\n" for at, cell in enumerate([*texts, "-2.5", "12"])
    )
    (tmp_path / "in.csv").write_text("Title\ncode,u,kind\n" + rows)
    assert cli("label", "in.csv", "-o", "out.xlsx", "--drop", "code")[0] == 0
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [cell.value for cell in cells] == ["Title", "code", *texts, -2.5, 12]
    assert {cell.data_type for cell in cells[:-2]} == {"s"}
