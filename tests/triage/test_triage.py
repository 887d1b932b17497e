import csv
import io
import json
import os
import random
import resource
import shutil
import subprocess
from datetime import date

import openpyxl
import pytest
from driver import FAIL, PASS, SKIP, Id, Parity, suite

from parity.ingest.database import writing
from parity.queries.connection import rows
from parity.questions.scope import lookup
from parity.triage import editing, store

HEADINGS = "test_file,test_class,test_name,skip_reason,assignee,comments\n"
FILE = "parity-triage.jsonl"
ALSO_INDUCTOR = Id("inductor", "test_a", "TestIt", "test_a1")


def first_commit(world):
    """Gaps: a1 under two configs, a2, d1 and i1. b1 fails."""
    own = suite(a1=SKIP, a2=SKIP, b1=FAIL, d1=SKIP, i1=SKIP) | {ALSO_INDUCTOR: SKIP}
    return world.trunk(suite() | {ALSO_INDUCTOR: PASS}, own).commit.sha


@pytest.fixture(autouse=True)
def sha(ingested):
    return ingested(first_commit)[0]


def said(parity, field="assignee", config="default"):
    return {name: value for name, value in parity.by_name("gaps", field, config=config).items() if value}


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


def colleague(parity, name):
    other = Parity(parity.folder / name)
    other.folder.mkdir(exist_ok=True)
    shutil.copy(parity.db, other.db)
    return other


def test_set_matches_gaps_and_holds_for_later_commits(parity, world):
    first_commit(world)
    parity.run("triage", "set", "test_a?", "--assignee", "x", "--dry-run")
    assert said(parity) == {} and not (parity.folder / FILE).exists()
    parity.run("triage", "set", "test/test_a.py::*", "--reason", "Linalg", "--assignee", "x", "--comment", "one\ntwo")
    parity.run("triage", "set", "test_a1", "--assignee", "y", "--config", "inductor")
    assert (said(parity), said(parity, config="inductor")) == ({"test_a1": "x", "test_a2": "x"}, {"test_a1": "y"})

    parity.run("triage", "set", "test_a2", "--clear", "reason")
    parity.run("triage", "set", "test_b::TestIt::test_b1", "--assignee", "z")  # not a gap yet
    later = world.trunk(suite(), suite(a1=None, a2=SKIP, b1=SKIP)).commit.sha
    parity.run("ingest", later)
    assert parity.by_name("gaps", "skip_reason, rule, assignee, comments", sha=later) == {
        "test_a1": ("Linalg", None, "x", "one\ntwo"),
        "test_a2": ("Misc", "skip-if-rocm", "x", "one\ntwo"),
        "test_b1": ("Misc", "skip-if-rocm", "z", None),
    }
    assert parity.json("triage", "list")[0]["value"] == "z"


def test_set_refuses_what_would_do_nothing(parity):
    assert "nothing was changed" in parity.run("triage", "set", "test_a1", "a2", "--assignee", "x", status=1).stderr
    assert said(parity) == {}
    parity.run("triage", "set", "test_a1", status=2)
    parity.run("triage", "set", "test_a1", "--assignee", " ", status=2)
    parity.run("triage", "set", "test_a1", "--assignee", "x")
    parity.run("triage", "set", "*", "--untriaged", "--assignee", "y")
    assert said(parity) == {"test_a1": "x", "test_a2": "y"}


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


def test_two_people_merge_the_file_in_git_conflicts_and_all(parity):
    one, two = colleague(parity, "one"), colleague(parity, "two")
    one.run("triage", "set", "test_a1", "--assignee", "base")
    base = parity.write("base", (one.folder / FILE).read_bytes())
    shutil.copy(base, two.folder / FILE)
    assert "1 edit not loaded yet" in two.run("gaps").stderr
    one.run("triage", "set", "test_a", "--assignee", "one")
    two.run("triage", "set", "test_a1", "--assignee", "two", "--comment", "é\u2028")
    subprocess.run(["git", "merge-file", "--diff3", one.folder / FILE, base, two.folder / FILE], check=False)
    assert "<<<<<<<" in (one.folder / FILE).read_text()

    one.run("triage", "sync")
    shutil.copy(one.folder / FILE, two.folder / FILE)
    two.run("triage", "sync")
    assert said(one) == said(two) == {"test_a1": "two", "test_a2": "one"}
    assert (one.folder / FILE).read_bytes() == (two.folder / FILE).read_bytes()
    assert "not loaded" not in one.run("gaps").stderr
    header, *entries = map(json.loads, (one.folder / FILE).read_text().splitlines())
    assert header == {"format": "parity-triage", "version": 3}
    assert [(entry["test_name"], entry["field"], entry.get("replaced")) for entry in entries] == [
        ("test_a1", "assignee", ["base", "one"]),
        ("test_a1", "comments", None),
        ("test_a2", "assignee", None),
    ]


def test_version_1_loads_into_a_new_database_and_can_be_edited_by_hand(parity, world):
    sha = first_commit(world)
    parity.db.unlink()
    path = parity.write(
        "team/notes.jsonl",
        '\ufeff{"format": "parity-triage", "version": 1}\r\n'
        '{"test_file": "test_a", "test_class": "TestIt", "test_name": "test_a1", "field": "assignee", "config": "", '
        '"value": "from a fast clock", "updated_at": "2999-01-01T00:00:00.000000Z", "replaced": ["old"]}\r\n'
        '{"test_file": "test_a", "test_class": "TestIt", "test_name": "test_a2", "field": "assignee", "value": "typed"}',
    )
    parity.env["PARITY_TRIAGE_FILE"] = str(path)
    assert "Loaded 2 edits" in parity.run("triage", "sync").stdout
    parity.run("ingest", sha)
    assert said(parity) == {"test_a1": "from a fast clock", "test_a2": "typed"}

    path.write_text(path.read_text().replace("typed", "retyped"))
    parity.run("triage", "set", "test_a1", "--assignee", "later")
    assert said(parity) == {"test_a1": "later", "test_a2": "retyped"}
    whole = path.read_bytes()
    path.unlink()
    parity.run("triage", "sync")
    assert path.read_bytes() == whole


def test_a_file_that_cannot_be_read_is_never_overwritten(parity):
    entry = {"test_file": "a", "test_class": "", "test_name": "b", "field": "assignee", "value": "x"}
    for line, cause in (
        ('{"format": "parity-triage", "version": 4}', "Upgrade parity"),
        ('{"test_file": "a", "te', "line 1"),
        (json.dumps(entry | {"field": "owner"}), "is not a field"),
        (json.dumps(entry | {"updated_at": "yesterday"}), "yesterday"),
        (json.dumps(entry | {"field": "state"}), "is not a state"),
        (json.dumps(entry | {"value": "\ud800"}), "line 1"),
        (json.dumps(entry | {"colour": "red"}), "colour"),
        (json.dumps(entry | {"value": 7}), "Expected `str`"),
    ):
        path = parity.write(FILE, line)
        assert cause in parity.run("triage", "set", "test_a1", "--assignee", "x", status=1).stderr
        assert (path.read_text(), said(parity)) == (line, {})
    assert "Expected `str`" in parity.run("gaps").stderr


@pytest.mark.slow
def test_commands_at_the_same_time_lose_nothing(parity):
    other = colleague(parity, "other")
    other.env["PARITY_TRIAGE_FILE"] = str(parity.folder / FILE)
    edits = [(name, option) for name in ("test_a1", "test_a2", "test_i1") for option in ("--assignee", "--comment")]
    running = [(parity, other)[n % 2].start("triage", "set", *edit, "x") for n, edit in enumerate(edits)]
    errors = [process.communicate()[1] for process in running]
    assert [process.returncode for process in running] == [0] * 6, errors
    assert len((parity.folder / FILE).read_text().splitlines()) == 7


def test_wont_fix_leaves_the_actionable_gaps_and_not_the_headline(parity):
    def figures():
        (lane,) = parity.rows("select agree_pct, gaps, actionable_gaps from lanes where lane = 'mi350'")
        return *lane, dict(parity.rows("select config, actionable_gaps from parity_summary"))

    agree = figures()[0]
    parity.run("triage", "set", "test_a1", "test_b1", "--state", "Won't fix", "--ticket", "T-1")
    assert figures() == (agree, 5, 3, {"default": 1, "distributed": 1, "inductor": 1})
    parity.run("triage", "set", "test_a1", "--config", "inductor", "--state", "blocked")
    assert figures() == (agree, 5, 4, {"default": 1, "distributed": 1, "inductor": 2})
    assert said(parity, "state") == {"test_a1": "wont_fix", "test_a2": "open"}
    parity.run("triage", "set", "--where", "state=wont_fix", "--clear", "state")
    assert figures()[1:3] == (5, 5)


def test_a_review_is_overdue_after_its_date(parity):
    parity.run("triage", "set", "test_a2", "--review-by", "2001-01-01")
    parity.run("triage", "set", "test_d1", "--review-by", "2999-01-01")
    assert [(gap["test_name"], gap["triaged"]) for gap in parity.json("gaps", "--overdue")] == [("test_a2", 1)]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("* --state done", 2),
        ("* --review-by 2027-02-30", 2),
        ("--ticket T", 2),
        ("--ticket T --where reason", 2),
        ("--ticket T --where colour=red", 2),
        ("--ticket T --where file=a --file b", 2),
        ("--ticket T --where reason=Mics", 1),
    ],
)
def test_bad_edits_change_nothing(parity, options, status):
    parity.run("triage", "set", *options.split(), status=status)
    assert parity.rows("select * from triage") == [] and not (parity.folder / FILE).exists()


def test_where_filters_and_never_writes(parity):
    parity.run("triage", "set", "test_a2", "--reason", "Linalg")
    parity.run("triage", "set", "*", "--where", "reason=linalg", "--assignee", "x")
    assert parity.by_name("gaps", "skip_reason, assignee", config="default") == {
        "test_a1": ("Misc", None),
        "test_a2": ("Linalg", "x"),
    }


def test_undo_goes_back_one_edit_at_a_time_and_reaches_colleagues(parity):
    def everything():
        return parity.rows("select config, test_name, skip_reason, rule, assignee, state from gaps order by 1, 2")

    other, states = colleague(parity, "other"), []
    for edit in (
        ("set", "test_a1", "--assignee", "x"),
        ("set", "test_a1", "--assignee", "y", "--config", "inductor"),
        ("set", "*", "--reason", "Linalg", "--assignee", "z", "--state", "wont_fix"),
        ("import", parity.write("sheet.csv", "test,owner\ntest_d1,w\n")),
    ):
        states.append(everything())
        parity.run("triage", *edit, *["--force"] * (edit[0] == "import"))
    other.run("triage", "sync", "--triage-file", parity.folder / FILE)
    assert "Would undo: imported sheet.csv on 1 test" in parity.run("triage", "undo", "--dry-run").stdout
    for state in reversed(states):
        assert everything() != state
        parity.run("triage", "undo")
        assert everything() == state
    assert "no edit to undo" in parity.run("triage", "undo", status=1).stderr
    other.run("triage", "sync", "--triage-file", parity.folder / FILE)
    assert other.rows("select sum(triaged) from gaps") == [(0,)]
    assert other.rows("select sum(actionable_gaps) from parity_summary") == [(5,)]


def test_undo_leaves_what_a_colleague_changed_since(parity):
    other = colleague(parity, "other")
    parity.run("triage", "set", "test_a", "--assignee", "mistake")
    other.run("triage", "set", "test_a2", "--assignee", "theirs", "--triage-file", parity.folder / FILE)
    assert "left alone: 1 value" in parity.run("triage", "undo").stderr
    assert said(parity) == {"test_a2": "theirs"}


def test_replacing_many_reasons_asks_on_a_terminal_and_only_warns_in_a_script(demo):
    def linalg():
        return demo.rows("select count(*) from triage where value = 'Linalg'")[0][0]

    def on_a_terminal(answer):
        ours, theirs = os.openpty()
        with demo.start(*edit, stdin=theirs, stderr=theirs) as process:
            os.write(ours, answer)
            process.communicate(timeout=120)
        os.close(ours), os.close(theirs)
        return process.returncode

    edit = ("triage", "set", "*", "--reason", "Linalg")
    assert (on_a_terminal(b"\n"), linalg()) == (1, 0)
    assert on_a_terminal(b"y\n") == 0 and linalg()
    demo.run("triage", "undo")
    assert "--where reason=" in demo.run(*edit).stderr and linalg()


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


def test_an_older_file_is_left_alone_until_an_edit_writes_the_newest_version(parity):
    entry = {"test_file": "test_a", "test_class": "TestIt", "test_name": "test_a1", "field": "assignee", "value": "x"}
    lines = ({"format": "parity-triage", "version": 1}, entry | {"updated_at": "2026-01-01T00:00:00Z"})
    path = parity.write(FILE, original := "".join(f"{json.dumps(line)}\r\n" for line in lines).encode())
    parity.run("triage", "sync")
    assert (said(parity), path.read_bytes()) == ({"test_a1": "x"}, original)
    parity.run("triage", "set", "test_a1", "--comment", "y")
    assert json.loads(path.read_text().splitlines()[0])["version"] == 3


def test_spaces_round_names_in_the_file_are_trimmed(parity):
    entry = {"test_file": " test_a", "test_class": "TestIt\xa0", "test_name": " test_a1 ", "config": " default "}
    parity.write(FILE, json.dumps(entry | {"field": "assignee ", "value": " x "}))
    parity.run("triage", "sync")
    assert said(parity) == {"test_a1": "x"}
    assert "is up to date" in parity.run("triage", "sync").stdout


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


def test_sync_names_a_test_that_no_commit_has(parity):
    entry = {"test_file": "test_a", "test_class": "TestIt", "test_name": "test_A1", "field": "assignee", "value": "x"}
    parity.write(FILE, json.dumps(entry))
    assert "such as test_a::TestIt::test_A1" in parity.run("triage", "sync").stderr


def test_a_pruned_commit_never_shows_an_outdated_count_of_actionable_gaps(parity, world):
    def actionable():
        sql = "select actionable_gaps from lanes where sha = ? and lane = 'mi350'"
        return parity.rows(sql, world.commits[0].sha)[0][0]

    parity.db.unlink()
    parity.run("ingest", first_commit(world), first_commit(world))
    parity.run("triage", "set", "test_a2", "--state", "wont_fix")
    parity.run("prune", "--older-than", "1d", "--yes")
    parity.run("triage", "set", "test_d1", "--state", "blocked")
    assert actionable() == 4
    parity.run("triage", "set", "test_a1", "--state", "wont_fix")
    assert actionable() is None


def test_any_run_of_edits_can_be_undone_step_by_step(parity):
    dice, path = random.Random(3), parity.folder / FILE
    tests = [lookup.Test("test_a", "TestIt", name) for name in ("test_a1", "test_a2")]
    shown = """
        select config, test_name, state, ticket, triaged, actionable_gaps
        from gaps join parity_summary using (sha, lane, config) order by 1, 2
    """
    earlier = []
    with writing(parity.db) as db:
        for _ in range(40):
            if earlier and dice.random() < 0.4:
                with store.merged(db, path) as both:
                    editing.undo(db, both.entries)
                assert rows(db, shown) == earlier.pop()
                continue
            before, config = rows(db, shown), dice.choice(["", "default", "inductor"])
            values = {"state": dice.choice(["", "blocked", "wont_fix"]), "ticket": dice.choice(["", "T-1"])}
            with store.merged(db, path) as both:
                if editing.set_by_config(db, both.entries, {config: dice.sample(tests, dice.randint(1, 2))}, values):
                    earlier.append(before)


def test_an_edit_that_shows_on_no_gap_says_so(parity):
    assert "not a gap" not in parity.run("triage", "set", "test_a2", "--ticket", "T-1").stderr
    done = parity.run("triage", "set", "test_a2", "--config", "inductor", "--ticket", "T-2")
    assert "test_a2 is not a gap in inductor" in done.stderr
