"""Merged cells and stray cells."""

from pathlib import Path

import openpyxl
import pytest
import small_files

import heldout as h

ROWS = [
    ["site", "x", "y"],
    ["north", 1, 10],
    [None, 2],
    [None, 3, 30],
    ["south", 4, 40],
    [None, 5, 50],
]
MERGED = ["A2:A4", "A5:A6", "B3:C3"]
FILLED = {"site": ["north"] * 3 + ["south"] * 2, "x": [1, 2, 3, 4, 5], "y": [10, 2, 30, 40, 50]}
ODS = """<office:document-content xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"><office:body><office:spreadsheet>
<table:table table:name="s">{}</table:table></office:spreadsheet></office:body>
</office:document-content>"""
COVERED = "<table:covered-table-cell/>"
EMPTY_ROWS = (
    '<table:table-row table:number-rows-repeated="1048000">'
    '<table:table-cell table:number-columns-repeated="1024"/></table:table-row>'
)


def save_xlsx(folder, rows, merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(folder / "t.xlsx")
    return folder / "t.xlsx"


def ods_cell(value, rows=1, columns=1):
    kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
    return (
        f'<table:table-cell office:value-type={kind} table:number-rows-spanned="{rows}" '
        f'table:number-columns-spanned="{columns}"><text:p>{value}</text:p></table:table-cell>'
    )


def ods_row(*cells):
    return f"<table:table-row>{''.join(cells)}</table:table-row>"


def save_ods(folder, last_row=""):
    rows = [
        ods_row(*map(ods_cell, ROWS[0])),
        ods_row(ods_cell("north", rows=3), ods_cell(1), ods_cell(10)),
        ods_row(COVERED, ods_cell(2, columns=2), COVERED),
        ods_row(COVERED, ods_cell(3), ods_cell(30)),
        ods_row(ods_cell("south", rows=2), ods_cell(4), ods_cell(40)),
        ods_row(COVERED, ods_cell(5), ods_cell(50)),
    ]
    members = {
        "mimetype": [b"application/vnd.oasis.opendocument.spreadsheet"],
        "META-INF/manifest.xml": [b"<manifest/>"],
        "content.xml": [ODS.format("".join(rows) + EMPTY_ROWS + last_row).encode()],
    }
    (folder / "t.ods").write_bytes(small_files.zipped(members))
    return folder / "t.ods"


@pytest.mark.parametrize(
    "save",
    [
        lambda folder: save_xlsx(folder, ROWS, MERGED),
        lambda _: Path(__file__).with_name("files") / "merged.xls",
        save_ods,
    ],
    ids=["xlsx", "xls", "ods"],
)
def test_merged_cells_are_filled_with_a_note(tmp_path, save):
    with pytest.warns(UserWarning, match='Filled 4 merged cells .* A3 with "north"'):
        assert h.read_table(save(tmp_path)).to_dict("list") == FILLED


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_merged_title_and_footnote_do_not_become_rows(tmp_path):
    rows = [["Visits by site"], [], *ROWS, ["Source: a survey"]]
    merged = ["A1:C2", "A4:A6", "A7:A8", "B5:C5", "A9:C12"]
    assert h.read_table(save_xlsx(tmp_path, rows, merged)).to_dict("list") == FILLED


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_name_that_spans_two_rows_of_header_is_kept(tmp_path):
    rows = [["site", "Counts"], [None, "x", "y"], *ROWS[1:]]
    merged = ["A1:A2", "B1:C1", "A3:A5", "A6:A7", "B4:C4"]
    for header in (None, 2):
        table = h.read_table(save_xlsx(tmp_path, rows, merged), header=header)
        assert table.to_dict("list") == FILLED


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_far_cells_matter_only_with_a_value_and_in_the_sheet_that_is_read(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "y"], *([k, -k] for k in range(20))]:
        book.active.append(row)
    book.active["XFD1048576"].font = openpyxl.styles.Font(bold=True)
    other = book.create_sheet("Other")
    other["A1"] = other["XFD1048576"] = "stray"
    book.save(tmp_path / "t.xlsx")
    assert h.read_table(tmp_path / "t.xlsx").shape == (20, 2)
    with pytest.raises(h.InputError, match='"Other" reaches to row 1,048,576 and column XFD'):
        h.read_table(tmp_path / "t.xlsx", sheet="Other")


def test_a_stray_cell_in_an_open_document_is_named(tmp_path):
    stray = ods_row('<table:table-cell table:number-columns-repeated="701"/>', ods_cell(1))
    with pytest.raises(h.InputError, match="row 1,048,007 and column ZZ"):
        h.read_table(save_ods(tmp_path, stray))
