"""`triage set` edits the gaps that match, and refuses what would do nothing."""

import os

import pytest
from driver import SKIP, suite
from triaging import FILE, first_commit, said


@pytest.fixture(autouse=True)
def sha(ingested):
    return ingested(first_commit)[0]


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


def test_an_edit_that_shows_on_no_gap_says_so(parity):
    assert "not a gap" not in parity.run("triage", "set", "test_a2", "--ticket", "T-1").stderr
    done = parity.run("triage", "set", "test_a2", "--config", "inductor", "--ticket", "T-2")
    assert "test_a2 is not a gap in inductor" in done.stderr


def test_the_filters_word_for_no_value_clears_a_field(parity):
    parity.run("triage", "set", "test_a1", "--assignee", "x", "--state", "blocked")
    parity.run("triage", "set", "test_a1", "--assignee", "(none)", "--state", "(none)")
    assert (said(parity), said(parity, "state")["test_a1"]) == ({}, "open")
