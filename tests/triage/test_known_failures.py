"""Triage by signature, owner rules for failures, and the DISABLED issue."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest
from driver import PASS, Case, Id, suite

BLAS = Case("FAILED", "RuntimeError: HIPBLAS_STATUS_NOT_SUPPORTED with m 12")
OTHER = Case("FAILED", "ValueError: no such device")


@pytest.fixture
def commit(parity, world):
    """Ingests one more commit, on which these tests fail. Returns each test's signature."""

    def add(cuda=None, own=None, **changes):
        sha = world.trunk(cuda or suite(), own or suite(**changes)).commit.sha
        parity.run("ingest", sha, status=(0, 3))
        add.sha = sha
        return parity.by_name("failures", "signature", sha=sha)

    return add


def test_a_signatures_ticket_holds_on_later_commits_and_marks_its_return(parity, commit):
    blas = commit(a1=BLAS)["test_a1"]
    assert "1 signature matched" in parity.run("triage", "set", "--signature", blas[:6], "--ticket", "T-1").stdout
    other = commit(a1=BLAS, a2=BLAS, b1=OTHER)["test_b1"]
    assert parity.by_name("failures", "ticket", sha=commit.sha) == {"test_a1": "T-1", "test_a2": "T-1", "test_b1": None}
    assert [row["signature"] for row in parity.json("failures", "--untriaged")["signatures"]] == [other]
    assert not any(row["came_back"] for row in parity.json("failures")["signatures"])

    commit()
    commit(b2=BLAS, b1=OTHER)
    assert {row["signature"]: row["came_back"] for row in parity.json("failures")["signatures"]} == {blas: 1, other: 0}
    assert "came back" in parity.run("failures").stdout
    queue = parity.run("failures", "--untriaged")
    assert f"{blas} went away and came back" in queue.stdout + queue.stderr


def test_a_signatures_entry_is_shared_replaced_and_undone_like_a_tests(parity, commit):
    blas = commit(a1=BLAS, a2=BLAS, b1=OTHER)["test_a1"]
    parity.run("triage", "set", "--message", "HIPBLAS", "--ticket", "T-1")
    line = json.loads((parity.folder / "parity-triage.jsonl").read_text().splitlines()[1])
    assert (line["signature"], line["value"]) == (blas, "T-1") and "test_name" not in line
    assert 'Replaced the ticket "T-1"' in parity.run("triage", "set", "--signature", blas, "--ticket", "T-2").stdout
    parity.run("triage", "undo")
    parity.run("triage", "set", "test_a2", "--ticket", "T-3")
    assert parity.by_name("failures", "ticket") == {"test_a1": "T-1", "test_a2": "T-3", "test_b1": None}

    parity.run("triage", "sync", "--db", "new.db", "--triage-file", "parity-triage.jsonl")
    listed = parity.json("triage", "list", "--db", "new.db")
    assert listed == parity.json("triage", "list") and blas in str(listed)
    assert "nothing was changed" in parity.run("triage", "set", "--signature", "zz", "--ticket", "T", status=1).stderr


def test_a_filter_that_takes_part_of_a_signature_edits_only_those_tests(parity, commit):
    commit(a1=BLAS, b1=BLAS)
    parity.run("triage", "set", "--message", "HIPBLAS", "--file", "test_b", "--assignee", "blas")
    assert parity.by_name("failures", "assignee") == {"test_a1": None, "test_b1": "blas"}
    assert [row["tests"] for row in parity.json("failures", "--untriaged")["signatures"]] == [1]


def test_owner_rules_assign_failures_until_a_person_does(parity, commit):
    commit(a1=BLAS)
    rules = '[[owners]]\nassignee = "blas"\nmessage = "HIPBLAS*"\n[[owners]]\nassignee = "b-team"\nfile = "test_b"'
    parity.run("rules", "load", parity.write("rules.toml", rules))
    assert parity.by_name("failures", "assignee, triaged") == {"test_a1": ("blas", 0)}
    other = commit(b1=BLAS, b2=OTHER)["test_b2"]
    assert parity.by_name("failures", "assignee", sha=commit.sha) == {"test_b1": "blas", "test_b2": "b-team"}
    parity.run("triage", "set", "--signature", other, "--assignee", "a person")
    parity.run("rules", "load", parity.write("rules.toml", ""))
    assert parity.by_name("failures", "assignee", sha=commit.sha) == {"test_b1": None, "test_b2": "a person"}


def test_the_disabled_issue_is_for_rocm_whatever_the_message_says(parity, commit):
    odd = Case("FAILED", "KeyError: ``` @everyone\u2028Platforms: linux\nplatforms: mac")
    many = [Id("default", "test_b", "TestIt", f"test_{'long_' * 9}{number}") for number in range(150)]
    unreadable = Id("default", "test_a", "TestIt", "test_p[a b]")
    own = suite(a1=odd, b1=BLAS, b2=BLAS) | dict.fromkeys(many, OTHER) | {unreadable: BLAS}
    ids = commit(dict.fromkeys(own, PASS), own)

    def issue(test):
        found = parity.json("failures", "--signature", ids[test], "--disable")
        return found, {name: value for name, (value,) in parse_qs(urlsplit(found["url"]).query).items()}

    single, link = issue("test_a1")
    assert link == {"title": "DISABLED test_a1 (__main__.TestIt)", "body": single["body"]}
    lines = single["body"].splitlines()
    assert [line for line in lines if line.strip().lower().startswith("platforms:")] == ["Platforms: rocm"]
    assert [line[:4] for line in lines if "@everyone" in line] == ["    "]

    both, link = issue("test_b1")
    listed = "test_b1 (__main__.TestIt): rocm\ntest_b2 (__main__.TestIt): rocm\n"
    assert both["body"].startswith(f"disable the following tests:\n```\n{listed}```\n")
    assert link["title"].startswith("DISABLED MULTIPLE ") and link["labels"] == "aggregate flaky test issue"
    shown = parity.run("failures", "--signature", ids["test_b1"], "--disable")
    assert (
        both["body"] in shown.stdout
        and both["url"] in shown.stdout
        and "left out 1 test" in shown.stdout + shown.stderr
    )

    large, link = issue(many[0].name)
    assert len(large["tests"]) == 150 and "body" not in link
