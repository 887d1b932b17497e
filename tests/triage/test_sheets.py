import gzip
import io
from datetime import date

import openpyxl
import pytest

from parity.core.errors import ParityError
from parity.triage.entries import dates_in
from parity.triage.spreadsheets import open_sheet

PLAIN = 'test_name,comments\ntest_a,"réglé, ""so"";\nthen|more"\ntest_b,\'=1\n'
ROWS = [{"test_name": "test_a", "comments": 'réglé, "so";\nthen|more'}, {"test_name": "test_b", "comments": "=1"}]


def separated(separator):
    return PLAIN.replace("name,", f"name{separator}").replace("a,", f"a{separator}").replace("b,", f"b{separator}")


def workbook(hidden=(), **tabs):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in tabs.items():
        tab = book.create_sheet(name)
        tab.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            tab.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def read(tmp_path, data, name="sheet", tab=None):
    (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
    with open_sheet(tmp_path / name, {"test_name", "comments"}, tab) as sheet:
        sheet.need("test_name")
        return list(sheet.rows)


@pytest.mark.parametrize(
    "data",
    [
        *map(separated, ",;\t|"),
        *(PLAIN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252")),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r")),
        "sep=^\n" + separated("^"),
        'Week 52, "triage; comments\n\n;;\n' + separated(";"),
        PLAIN.replace("test_name,comments", " Test Name , COMMENTS,").replace("test_a,", " test_a , "),
        PLAIN.replace("test_name", "TestName"),
        PLAIN.replace("\ntest_b", "\n\n,\n\ufeffTest_Name,Comments\ntest_b"),
        PLAIN.rstrip(),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(tmp_path, data):
    assert [row.cells for row in read(tmp_path, data)] == ROWS


def test_rows_know_their_line_and_may_be_short_long_or_huge(tmp_path):
    rows = read(tmp_path, f"title\n{PLAIN}test_c\ntest_d,x,y\ntest_e,{'x' * 1_000_000}\n")
    assert [(row.line, len(row.cells["comments"]), row.overflows) for row in rows[1:]] == [
        (5, 2, False),
        (6, 0, False),
        (7, 1, True),
        (8, 1_000_000, False),
    ]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (" \n", "is empty"),
        ("sep=;\n", "no column test_name"),
        ("a,b\n1,2\n", "no column test_name.*a, b"),
        (b"PK\x03\x04\x14\x00", "workbook"),
        (PLAIN[:30], "line 2: a quote is never closed"),
    ],
)
def test_what_is_no_sheet_is_refused_with_its_cause(tmp_path, data, cause):
    with pytest.raises(ParityError, match=cause):
        read(tmp_path, data)


def test_a_sheet_may_be_gzipped(tmp_path):
    data = gzip.compress(PLAIN.encode())
    assert [row.cells for row in read(tmp_path, data, "sheet.csv.gz")] == ROWS
    with pytest.raises(ParityError, match="damaged"):
        read(tmp_path, data[:-12], "sheet.csv.gz")


def test_a_workbooks_tab_is_found_by_its_headings(tmp_path):
    headings = [None, "Test Name", "Comments"]
    data = workbook(
        hidden=["old"],
        about=[["Fill in"], ["comments"]],
        old=[headings, [None, "test_z", "stale"]],
        template=[headings],
        week=[[], ["Week 52"], headings, [None, " test_a ", 1234], [], [None, "test_b", date(2027, 1, 2)]],
    )
    assert [(row.line, *sorted(row.cells.values())) for row in read(tmp_path, data, "book.XLSX")] == [
        (4, "1234", "test_a"),
        (6, "2027-01-02", "test_b"),
    ]
    assert read(tmp_path, data, "book.xlsx", tab="OLD")[0].cells["comments"] == "stale"


TAB = [["test_name", "comments"], ["test_a", "x"]]


@pytest.mark.parametrize(
    ("data", "tab", "cause"),
    [
        (workbook(one=TAB, two=TAB), None, "one, two. Choose with --tab"),
        (workbook(one=TAB), "two", "Its tabs are: one"),
        (workbook(one=[]), None, "is empty"),
        (workbook(one=[["a", "b"]]), None, "tab one, has no column test_name"),
        (workbook(one=TAB)[:-200], None, "cannot be read as a workbook"),
        (PLAIN, None, "cannot be read as a workbook"),
    ],
    ids=["two tabs", "no such tab", "empty", "no headings", "cut short", "text"],
)
def test_a_workbook_that_cannot_be_used_says_why(tmp_path, data, tab, cause):
    with pytest.raises(ParityError, match=cause):
        read(tmp_path, data, "book.xlsx", tab)


@pytest.mark.parametrize(
    ("cell", "dates"),
    [
        ("2027-01-02", "2027-01-02"),
        ("2027/1/2 00:00:00", "2027-01-02"),
        ("2.1.2027", "2027-01-02"),
        ("1/15/27", "2027-01-15"),
        ("15/01/2027", "2027-01-15"),
        ("15-Jan-27", "2027-01-15"),
        ("January 15, 2027", "2027-01-15"),
        ("1/2/2027", "2027-01-02 2027-02-01"),
        ("46402", "2027-01-15"),
        ("next week", ""),
        ("2027-02-30", ""),
    ],
)
def test_dates_as_spreadsheets_write_them(cell, dates):
    assert dates_in(cell) == dates.split()
