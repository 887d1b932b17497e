"""A sheet goes out with `triage export`, and comes back with `triage import`."""

import csv
import io
import os
import resource
from datetime import date

import openpyxl
import pytest
from triaging import FILE, first_commit, said

HEADINGS = "test_file,test_class,test_name,skip_reason,assignee,comments\n"


@pytest.fixture(autouse=True)
def sha(ingested):
    return ingested(first_commit)[0]


def imported(parity, text, *options, status=0):
    return parity.json("triage", "import", parity.write("sheet.csv", text), *options, status=status)


def problems(outcome):
    return [(problem["line"], problem["kind"]) for problem in outcome["problems"]]


def edited(sheet, **changes):
    """The sheet, with the default config's rows changed as in test_a1={"assignee": "x"}."""
    rows = list(csv.DictReader(io.StringIO(sheet)))
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=";")
    writer.writeheader()
    writer.writerows(
        row | (changes.get(row["test_name"], {}) if row["test_config"] == "default" else {}) for row in rows
    )
    return text.getvalue()


def test_an_exported_sheet_brings_back_only_what_was_changed(parity):
    parity.run("triage", "set", "test_a2", "--comment", "=SUM(A1)")
    parity.run("triage", "export", "--out", "out.csv")
    assert "exists" in parity.run("triage", "export", "--out", "out.csv", status=1).stderr
    sheet = (parity.folder / "out.csv").read_text(encoding="utf-8-sig")
    assert len(sheet.splitlines()) == 6 and ",'=SUM(A1)," in sheet
    # The rules change while the sheet is out. Its old reasons are still no person's word.
    parity.run("rules", "load", parity.write("rules.toml", '[[skip_rules]]\nreason = "New"\nmessage = "skipIfRocm"'))

    outcome = imported(parity, edited(sheet, test_a1={"assignee": "'@x"}, test_a2={"comments": ""}))
    assert (outcome["changed"], outcome["problems"]) == (1, [])
    assert parity.by_name("gaps", "skip_reason, assignee, comments", config="default") == {
        "test_a1": ("New", "@x", None),
        "test_a2": ("New", None, "=SUM(A1)"),
    }
    assert said(parity, config="inductor") == {}


def test_a_stale_sheet_does_not_undo_newer_edits(parity):
    parity.run("triage", "set", "test_a", "--assignee", "first")
    sheet = parity.run("triage", "export").stdout
    parity.run("triage", "set", "test_a", "--assignee", "newer")
    stale = edited(sheet, test_a2={"assignee": "from the sheet", "comments": "still new"})

    outcome = imported(parity, stale, status=3)
    assert [(p["kind"], p["test"], p["field"]) for p in outcome["problems"]] == [
        ("conflict", "test_a::TestIt::test_a2", "assignee")
    ]
    assert said(parity) == {"test_a1": "newer", "test_a2": "newer"}
    assert said(parity, "comments") == {"test_a2": "still new"}
    imported(parity, stale, "--force")
    assert said(parity) == {"test_a1": "newer", "test_a2": "from the sheet"}


def test_a_sheet_without_marks_is_stale_by_its_values_or_its_date(parity):
    old = f"{HEADINGS}test_a,TestIt,test_a1,,first,\n"
    imported(parity, old)
    parity.run("triage", "set", "test_a1", "--assignee", "for inductor", "--config", "inductor")
    assert imported(parity, old)["changed"] == 0
    assert said(parity, config="inductor") == {"test_a1": "for inductor"}

    assert imported(parity, old.replace("first", "second"))["changed"] == 1
    assert problems(imported(parity, old, status=3)) == [(2, "conflict")]
    os.utime(parity.write("dated.csv", old.replace("first", "never seen")), (1e9, 1e9))
    assert "conflict" in parity.run("triage", "import", "dated.csv", status=3).stdout
    assert said(parity) == {"test_a1": "second"}
    parity.run("triage", "set", "test_a1", "--clear", "assignee")
    assert problems(imported(parity, old.replace("first", "second"), status=3)) == [(2, "conflict")]


def test_the_reports_csv_is_a_triage_sheet(parity, sha):
    parity.run("report", sha, "--out", "out")
    sheet = (parity.folder / "out/all_tests_status_mi350.csv").read_text(encoding="utf-8-sig")
    assert imported(parity, edited(sheet, test_a1={"skip_reason": "Linalg"}))["changed"] == 1
    assert parity.rows("select test_name, config, value from triage") == [("test_a1", "default", "Linalg")]
    assert imported(parity, sheet, status=3)["changed"] == 0  # the rule's reason may have been typed, so it is named


def test_unmatched_rows_and_conflicts_are_listed(parity):
    outcome = imported(
        parity,
        "Failed test,Test Config,Owner\n"
        "test/test_a.py::TestIt::test_a1,,one\n"
        "test_a1 (__main__.TestIt),,two\n"
        "TEST_A::TESTIT::Test_a2.,DEFAULT,three\n"
        "distributed.test_d::TestIt::test_d1,default,moved\n"
        "test_z::TestIt::test_later,,four\n"
        "test_nowhere,,five\n"
        "test_i1,,six, and more\n",
        status=3,
    )
    assert problems(outcome) == [(2, "conflict"), (6, "unmatched"), (7, "unmatched"), (8, "unmatched")]
    assert parity.rows("select test_name, config, value from triage order by 1") == [
        ("test_a2", "default", "three"),
        ("test_d1", "distributed", "moved"),
        ("test_later", "", "four"),
    ]


def test_a_sheet_that_cannot_be_used_says_why(parity):
    for content, cause in (
        ("test,status\ntest_a1,open\n", "no column skip_reason, assignee or comments"),
        ("test_a.py|test_a1|why\n", "no column test_name"),
        (f'{HEADINGS}test_a,TestIt,test_a1,,x,\ntest_a,TestIt,test_a2,,"y,\n', "line 3: a quote is never closed"),
        (b"PK\x03\x04", "Name a workbook .xlsx"),
    ):
        assert cause in parity.run("triage", "import", parity.write("bad.csv", content), status=1).stderr
    assert said(parity) == {}


def test_states_tickets_and_dates_go_out_in_a_sheet_and_come_back(parity):
    parity.run("triage", "set", "test_a2", "--review-by", "2027-02-01")
    sheet = parity.run("triage", "export").stdout
    assert ",skip_reason,assignee,comments,state,ticket,review_by," in sheet.splitlines()[0]
    changes = {"test_a1": {"state": "In progress", "ticket": "T-1", "review_by": "15.1.2027"}}
    outcome = imported(parity, edited(sheet, **changes, test_a2={"review_by": "1/2/2027"}))  # only written anew
    assert (outcome["changed"], outcome["problems"]) == (3, [])
    assert parity.by_name("gaps", "state, ticket, review_by", config="default") == {
        "test_a1": ("in_progress", "T-1", "2027-01-15"),
        "test_a2": ("open", None, "2027-02-01"),
    }
    outcome = imported(parity, "test,state,review date\ntest_d1,done,\ntest_i1,,3/4/2027\n", status=3)
    assert (outcome["changed"], problems(outcome)) == (0, [(2, "invalid"), (3, "invalid")])


def test_a_sheet_of_the_first_release_is_still_known_by_its_marks(parity):
    sheet = parity.run("triage", "export").stdout
    rows = [[*row[:7], *row[10:-1], row[-1].replace("v2_", "v1_")[:51]] for row in csv.reader(io.StringIO(sheet))]
    old = "\n".join(",".join(f'"{cell}"' for cell in row) for row in rows)
    parity.run("rules", "load", parity.write("rules.toml", '[[skip_rules]]\nreason = "New"\nmessage = "skipIfRocm"'))
    assert imported(parity, edited(old, test_a1={"assignee": "x"}))["changed"] == 1


def test_what_an_owner_rule_put_in_a_sheet_stays_the_rules(parity, sha):
    rules = '[[owners]]\nassignee = "team-a"\nfile = "test_a"\n[[owners]]\nassignee = "team-b"\nreason = "FP8"'
    parity.run("rules", "load", parity.write("rules.toml", rules))
    sheet = parity.run("gaps", "--format", "csv").stdout
    assert imported(parity, sheet)["changed"] == 0
    assert imported(parity, sheet.replace("team-a", "team-b"))["changed"] == 3


def test_a_workbook_is_imported(parity):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    tab = book.create_sheet("Gaps")
    for row in (["Week 52"], ["Test", "Owner", "Jira", "Review by"], ["test_a2", "x", 1234, date(2027, 1, 2)]):
        tab.append(row)
    book.save(parity.folder / "week.xlsx")
    assert "read the tab Gaps" in parity.run("triage", "import", "week.xlsx").stderr
    assert parity.by_name("gaps", "assignee, ticket, review_by", triaged=1) == {"test_a2": ("x", "1234", "2027-01-02")}


@pytest.mark.parametrize("name", ["parity.db", "parity.db-wal", FILE, "link.csv", "team.jsonl"])
def test_export_never_replaces_the_database_or_the_triage_file(parity, name):
    parity.run("triage", "set", "test_a1", "--assignee", "x")
    (parity.folder / "link.csv").symlink_to(parity.db)
    before = (parity.folder / FILE).read_bytes()
    for force in ((), ("--force",)):
        done = parity.run("triage", "export", "--out", name, "--triage-file", "team.jsonl", *force, status=1)
        assert "--force" not in done.stderr
    assert (said(parity), (parity.folder / FILE).read_bytes()) == ({"test_a1": "x"}, before)


def test_a_failed_export_leaves_the_old_sheet_whole(parity):
    parity.run("triage", "set", "*", "--comment", "x" * 30_000)
    old = parity.write("out/week.csv", "old")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = parity.spawn("triage", "export", "--out", old, "--force", status=1, preexec_fn=limit_file_size)
    assert "It is unchanged" in done.stderr
    assert (old.read_text(), list(old.parent.iterdir())) == ("old", [old])
