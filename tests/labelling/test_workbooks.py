"""A workbook comes back with its sheets, types, formats and formulas."""

import datetime
import re
import zipfile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

SHEET = "xl/worksheets/sheet2.xml"


def book(labels=("0042", 7)):
    made = openpyxl.Workbook()
    made.active.title = "cover"
    made.active["A1"] = "=COUNTA(rows!F:F)"
    sheet = made.create_sheet("rows")
    sheet.append(["Survey"])
    sheet.merge_cells("A1:H1")
    sheet.append([None, "day", "paid", "size", "twice", "kind"])
    sheet["F2"].font = Font(bold=True)
    for row in range(12):
        label = labels[row % 2] if row < 6 else None
        sheet.append([None, datetime.date(2022, 1, row + 1), True, 8 * (row % 2) + row / 9, f"=2*D{row + 3}", label])
    sheet["F4"].number_format = "000"
    chart = BarChart()
    chart.add_data(Reference(sheet, 4, 3, 4, 14))
    sheet.add_chart(chart, "K2")
    return made


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def save(made, path, edit=lambda xml: xml, more=None):
    """With the formulas' values, as a spreadsheet program saves it."""
    made.save(path)
    found = parts(path) | (more or {})
    xml = re.sub(
        r"(<f>2\*D(\d+)</f>)<v ?/>", lambda m: f"{m[1]}<v>{16 * (1 - int(m[2]) % 2)}.5</v>", found[SHEET].decode()
    )
    found[SHEET] = edit(xml)
    found["xl/workbook.xml"] = re.sub(rb"<calcPr[^>]*>", b"", found["xl/workbook.xml"])
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in found.items():
            archive.writestr(name, part)


def cells(path, **options):
    sheet = openpyxl.load_workbook(path, **options)["rows"]
    filled = (cell for row in sheet.rows for cell in row if cell.value is not None)
    return {cell.coordinate: (cell.value, cell.data_type, cell.number_format, cell.font.b) for cell in filled}


def with_prefixes(xml):
    return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=", 1)


def without_row_numbers(xml):
    return re.sub(r'<row r="\d+"', '<row spans="1:6"', xml)


@pytest.mark.parametrize("edit", [str, with_prefixes, without_row_numbers])
def test_only_the_blanks_and_one_column_change(cli, tmp_path, edit):
    source = tmp_path / "in.xlsx"
    copy = tmp_path / "out.xlsx"
    save(book(), source, edit, {"customXml/item1.xml": b"<mine/>"})
    assert cli("label", source, "-o", copy, "--sheet", "rows")[0] == 0
    before = parts(source)
    after = parts(copy)
    assert list(before) == list(after)
    assert {name for name in before if before[name] != after[name]} == {SHEET, "xl/workbook.xml"}
    assert after["xl/workbook.xml"].replace(b'<calcPr fullCalcOnLoad="1"/>', b"") == before["xl/workbook.xml"]
    for values_only in (False, True):
        old = cells(source, data_only=values_only)
        new = cells(copy, data_only=values_only)
        assert old.items() <= new.items() and old["E4"][0] == (16.5 if values_only else "=2*D4")
        assert new.keys() - old.keys() == {"G2", *(f"{column}{row}" for column in "FG" for row in range(9, 15))}
    assert [new[f"F{row}"] for row in range(9, 15)] == [old["F3"], old["F4"]] * 3
    assert new["G2"] == ("confidence", "s", "General", True) and 0.5 < new["G9"][0] <= 1
    assert openpyxl.load_workbook(copy, read_only=True)["rows"].max_column >= 7


def test_formulas_without_values_are_kept_and_not_learnt_from(cli, tmp_path):
    book().save(tmp_path / "in.xlsx")
    code, _, said = cli("label", "in.xlsx", "-o", "out.xlsx", "--sheet", "rows")
    assert code == 0 and "'twice' has formulas" in said and cells(tmp_path / "out.xlsx")["E14"][0] == "=2*D14"


def test_what_cannot_be_kept_is_said(cli, tmp_path):
    save(
        book(("b", "=a()")),
        tmp_path / "in.xlsx",
        lambda xml: xml.replace("<f>a()</f><v />", "<v>3</v>"),
        {"_xmlsignatures/sig1.xml": b"<s/>"},
    )
    assert "signature" in cli("label", "in.xlsx", "-o", "out.xlsx", "--sheet", "rows")[2]
    assert openpyxl.load_workbook(tmp_path / "out.xlsx")["rows"]["F10"].value == 3
    assert "nor the other sheets" in cli("label", "in.xlsx", "-o", "out.csv", "--sheet", "rows")[2]
    assert (tmp_path / "out.csv").read_text().splitlines()[2] == ",2022-01-01,True,0,0.5,b,"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('</row><row r="10">', '<c r="F9" t="str"><f>""</f><v></v></c></row><row r="10">', "F9 holds a formula"),
        ('ref="A1:H1"', 'ref="F8:F9"', "F9 is merged"),
    ],
)
def test_a_label_never_replaces_or_hides_behind_something(cli, tmp_path, old, new, cause):
    save(book(), tmp_path / "in.xlsx", lambda xml: xml.replace(old, new))
    code, _, said = cli("label", "in.xlsx", "-o", "out.xlsx", "--sheet", "rows")
    assert code == 2 and cause in said and not (tmp_path / "out.xlsx").exists()
