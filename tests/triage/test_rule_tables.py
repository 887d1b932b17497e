"""Loading, showing and resetting the rule tables."""

import sqlite3
from contextlib import closing

import pytest
from driver import PASS, SKIP, Id, suite

from parity.demo.artifacts import Case


def test_a_rule_pasted_with_no_break_spaces_still_matches(parity, world):
    parity.run(
        "rules", "load", parity.write("rules.toml", '[[skip_rules]]\nreason = "Ours"\nmessage = "ROCm\xa0stack"')
    )
    parity.run("ingest", world.trunk(suite(), suite(a1=SKIP)).commit.sha)
    assert parity.by_name("gaps", "skip_reason") == {"test_a1": "Ours"}


def test_changed_rules_restate_history_offline(parity, fake, world):
    excluded = {Id("default", "test_jit_cuda_fuser", "TestIt", "test_x"): PASS}
    runs = [world.trunk(suite() | excluded, suite(a1=SKIP, b1=SKIP)) for _ in range(2)]
    parity.run("ingest", *(run.commit.sha for run in runs))
    original = sorted(parity.rows("select * from gaps"))
    assert parity.rows("select sum(excluded), sum(gaps) from parity_summary") == [(2, 4)]
    fake.requests.clear()

    rules = (
        'excluded_files = ["test_b"]\nremove.excluded_files = ["test_jit_cuda_fuser"]\n'
        '[aliases]\nmi350 = "cdna4"\n[[skip_rules]]\nreason = "Ours"\nfile = "test_a"\n'
    )
    parity.run("rules", "load", parity.write("rules.toml", rules.replace("\n", "\r\n").encode("utf-16")))
    assert sorted(
        parity.rows("select lane, test_name, skip_reason, since_sha from gaps where sha = ?", runs[1].commit.sha)
    ) == [
        ("cdna4", "test_a1", "Ours", runs[0].commit.sha),
        ("cdna4", "test_x", None, runs[0].commit.sha),
    ]
    assert "cdna4" in parity.run("rules", "show").stdout
    assert "excluded_files, remove, skip_rules no longer apply" in parity.run("rules", "reset").stderr
    assert sorted(parity.rows("select * from gaps")) == original
    assert fake.requests == []


@pytest.mark.parametrize(
    "text",
    [
        "aliases = 3",
        "colour = 'red'",
        "[[skip_rules]]\nreason = 'x'",
        "[aliases]\nmi1 = 'a@b'",
        "not toml",
        "[[skip_rules]]\nreason = ''\nfile = 'x'",
        "[[skip_rules]]\nreason = 'x'\nmessage = ''",
        "[[skip_rules]]\nreason = 'x'\nwords = ['mm', ' ']",
        "[[skip_rules]]\nreason = 'x'\nfile = []",
        "[[skip_rules]]\nreason = 'x'\nfiles = 'y'",
        "[[owners]]\nassignee = 'x'",
        "[[owners]]\nassignee = ' '\nfile = 'y'",
        "[[owners]]\nassignee = 'x'\nreason = ''",
        "[[owners]]\nfile = 'y'",
        "special_builds = ['']",
        "[remove]\nexcluded_files = ['test_typo']",
        "[remove]\nowners = ['x']",
    ],
)
def test_bad_rules_are_refused(parity, text):
    assert "rules.toml" in parity.run("rules", "load", parity.write("rules.toml", text), status=1).stderr
    assert not parity.db.exists()


def test_the_built_in_rules_load_as_a_users_own(parity):
    parity.run("rules", "load", parity.write("rules.toml", parity.run("rules", "show", "--defaults").stdout))


def test_a_refusal_counts_rules_from_one(parity):
    rules = "[[owners]]\nassignee = 'x'\nfile = 'y'\n[[owners]]\nassignee = 'x'\nmessage = ' '"
    done = parity.run("rules", "load", parity.write("rules.toml", rules), status=1)
    assert "owners number 2: its condition `message` is blank" in done.stderr


def test_rules_that_an_earlier_release_accepted_do_not_stop_an_upgrade(parity):
    parity.run("rules", "reset")
    with closing(sqlite3.connect(parity.db)) as db, db:
        db.execute(
            "update _settings set value = ? where name = 'own_rules'", ("[[skip_rules]]\nreason='x'\nmessage=''",)
        )
        db.execute("delete from _settings where name = 'rules'")  # as the migration does
    parity.run("triage", "sync")


OWNERS = """
[[owners]]
assignee = "fp8-team"
reason = ["fp8", "Écart"]

[[owners]]
assignee = "a-team"
file = "test/test_a.py"
class = "Test*"

[[owners]]
assignee = "stack-team"
message = "ROCm stack"

[[owners]]
assignee = "nobody"
file = "test_typo"
"""


def test_owner_rules_hold_for_new_gaps_and_give_way_to_people(parity, world):
    fp8 = Case("SKIPPED", "FP8 is only supported on H100+")
    parity.run("ingest", world.trunk(suite(), suite(a1=SKIP, b1=SKIP, i1=fp8)).commit.sha)
    assert "from owner-4 (nobody)." in parity.run("rules", "load", parity.write("rules.toml", OWNERS)).stderr
    parity.run("triage", "set", "test_b1", "--state", "wont_fix")
    sha = world.trunk(suite(a3=PASS), suite(a1=SKIP, a2=None, a3=fp8, b1=SKIP, b2=None, i1=fp8)).commit.sha
    parity.run("ingest", sha)

    def owners():
        return parity.by_name("gaps", "assignee, owner_rule, triaged", sha=sha)

    assert owners() == {
        "test_a1": ("a-team", "owner-2", 0),
        "test_a2": ("a-team", "owner-2", 0),
        "test_a3": ("fp8-team", "owner-1", 0),
        "test_b1": ("stack-team", "owner-3", 1),
        "test_b2": (None, None, 0),
        "test_i1": ("fp8-team", "owner-1", 0),
    }
    assert parity.rows("select gaps, actionable_gaps from lanes where sha = ? and lane = 'mi350'", sha) == [(6, 5)]
    parity.run("triage", "set", "test_a1", "--assignee", "a person")
    parity.run("triage", "set", "test_a2", "--reason", "ÉCART")
    parity.run("triage", "set", "test_a3", "--reason", "Linalg")
    assert [owners()[f"test_a{n}"][:2] for n in (1, 2, 3)] == [
        ("a person", None),
        ("fp8-team", "owner-1"),
        ("a-team", "owner-2"),
    ]
    parity.run("triage", "set", "test_a1", "--clear", "assignee")
    assert owners()["test_a1"] == ("a-team", "owner-2", 0)
