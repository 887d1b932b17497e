"""`triage undo` takes edits back."""

import random

import pytest
from triaging import FILE, colleague, first_commit, said

from parity.ingest.database import writing
from parity.queries.connection import rows
from parity.questions.scope import lookup
from parity.triage import editing, store


@pytest.fixture(autouse=True)
def sha(ingested):
    return ingested(first_commit)[0]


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
