"""Every cell that a person typed is stored, or is named and the exit status is 3."""

import csv
import io
import zipfile

import openpyxl
import pytest
from driver import SKIP, suite


@pytest.fixture(autouse=True)
def sha(ingested):
    return ingested(two_gaps)[0]


def two_gaps(world):
    return world.trunk(suite(), suite(a1=SKIP, a2=SKIP)).commit.sha


def exported(parity, encoding="utf-8", **cells):
    """An export as a spreadsheet saves it again, with `cells` typed in test_a1's row."""
    rows = list(csv.DictReader(io.StringIO(parity.run("triage", "export").stdout)))
    rows[0] |= cells
    writer = csv.DictWriter(text := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return saved(parity, text.getvalue().encode(encoding, "replace"))


def saved(parity, data, name="sheet.csv"):
    (parity.folder / name).write_bytes(data)
    return name


def kinds(parity, sheet, status):
    return [problem["kind"] for problem in parity.json("triage", "import", sheet, status=status)["problems"]]


def test_letters_that_windows_1252_lacks_survive(parity):
    parity.run("triage", "set", "test_a1", "--assignee", "张伟", "--comment", "Łukasz: ROCm ≥ 7, é")
    assert kinds(parity, exported(parity, "cp1252", ticket="T-1"), 0) == []
    for typed in ("Lukasz: ROCm = 7, é", "Łukasz: ROCm ≥ 7, é, and more"):
        assert kinds(parity, exported(parity, "cp1252", comments=typed), 3) == ["conflict"]
    assert parity.by_name("gaps", "assignee, comments, ticket")["test_a1"] == ("张伟", "Łukasz: ROCm ≥ 7, é", "T-1")
    assert kinds(parity, exported(parity, "cp1252", assignee="Li"), 0) == []
    assert parity.by_name("gaps", "assignee")["test_a1"] == "Li"


@pytest.mark.parametrize(
    ("encoding", "text"),
    [("cp1252", "Zoë – “x” €5"), ("cp1252", "Conceição"), ("cp1251", "Иван Петров"), ("utf_16_le", "Łukasz")],
)
def test_a_guessed_encoding_is_named(parity, encoding, text):
    sheet = saved(parity, f"test,owner\ntest_a1,{text}\n".encode(encoding))
    assert f"guessed the encoding {encoding}" in parity.run("triage", "import", sheet).stderr
    assert parity.by_name("gaps", "assignee")["test_a1"] == text


def test_an_encoding_can_be_given(parity):
    sheet = saved(parity, "test,owner\ntest_a1,张伟\n".encode("gbk"))
    assert "line 2" in parity.run("triage", "import", sheet, "--encoding", "utf-8", status=1).stderr
    assert "not an encoding" in parity.run("triage", "import", sheet, "--encoding", "nonsense", status=1).stderr
    assert "guessed" not in parity.run("triage", "import", sheet, "--encoding", "gbk").stderr
    assert parity.by_name("gaps", "assignee")["test_a1"] == "张伟"


def test_every_column_of_a_field_is_read(parity):
    parity.run("triage", "set", "test_a1", "--assignee", "old", "--comment", "first")
    assert kinds(parity, exported(parity, Notes="second", Owner="maria", Jira="T-1"), 0) == []
    assert parity.by_name("gaps", "comments, assignee, ticket")["test_a1"] == ("first\nsecond", "maria", "T-1")
    assert kinds(parity, exported(parity, Priority="high"), 3) == ["unread"]


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("test,owner,owner\ntest_a1,x,y", "invalid"),
        ("test,review_by\ntest_a1,2027-02-30", "invalid"),
        ("test,owner\ntest_a1,#N/A", "invalid"),
        ("test,owner\ntest_a1,(none)", "invalid"),
        ("test,ticket\ntest_a1, (None) ", "invalid"),
        ("test,owner\ntest_nothing,x", "unmatched"),
        ("test,owner\ntest_a1,,x", "unmatched"),
        ("test,owner\ntest_a1,x\ntest_a1,y", "conflict"),
    ],
)
def test_what_is_left_out_is_named(parity, text, kind):
    assert kinds(parity, saved(parity, text.encode()), 3) == [kind]
    assert parity.rows("select * from triage") == []


def test_open_replaces_wont_fix(parity):
    parity.run("triage", "set", "test_a1", "--state", "wont_fix")
    (parity.folder / "sheet.csv").write_text("test,state,message\ntest_a1,open,x\n")
    assert kinds(parity, "sheet.csv", 0) == []
    assert parity.by_name("gaps", "state")["test_a1"] == "open"


def test_a_merged_cell_holds_for_each_row_and_a_far_cell_is_refused(parity):
    book = openpyxl.Workbook()
    for row in (["test", "owner"], ["test_a1", "maria"], ["test_a2"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(parity.folder / "book.xlsx")
    assert kinds(parity, "book.xlsx", 0) == []
    assert parity.by_name("gaps", "assignee") == {"test_a1": "maria", "test_a2": "maria"}
    book.active["B2"] = "#N/A"
    book.save(parity.folder / "book.xlsx")
    assert kinds(parity, "book.xlsx", 3) == ["invalid"] * 2
    book.active["XFD5000"] = "x"
    book.save(parity.folder / "book.xlsx")
    assert "row 5,000 and column 16,384" in parity.run("triage", "import", "book.xlsx", status=1).stderr


def test_a_merged_cell_of_an_ods_file_too(parity):
    def cell(text, span=1):
        attributes = f'office:value-type="string" table:number-rows-spanned="{span}"'
        return f"<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>"

    rows = [cell("test") + cell("owner"), cell("test_a1") + cell("maria", 2), cell("test_a2")]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    names = (f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"' for each in ("office", "table", "text"))
    with zipfile.ZipFile(parity.folder / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        table = f'<table:table table:name="Gaps">{body}</table:table>'
        book.writestr("content.xml", f"<office:document-content {' '.join(names)}>{table}</office:document-content>")
    assert kinds(parity, "book.ods", 0) == []
    assert parity.by_name("gaps", "assignee") == {"test_a1": "maria", "test_a2": "maria"}


def test_a_sheet_past_the_limit_is_refused(parity):
    with (parity.folder / "huge.csv").open("wb") as file:
        file.truncate(2 << 30)
    assert "limit of 1 GiB" in parity.run("triage", "import", "huge.csv", status=1).stderr
