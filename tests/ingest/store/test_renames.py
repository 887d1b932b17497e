"""Tests that move are followed through diffs, gates, triage, ages and history."""

from datetime import UTC, datetime

import pytest
from driver import PASS, SKIP, case, junit, suite

from parity.demo.world import MI350

A, B, C = (letter * 40 for letter in "abc")
SKIPPED, FAILED = '<skipped message="skipIfRocm" />', '<failure message="off by 2" />'
NAMES = {A: ("test_one", "TestIt", ""), B: ("test_one", "TestItCUDA", "_cuda"), C: ("test_two", "TestItCUDA", "_cuda")}
GATES = ("--fail-on", "new_gap", "--fail-on", "regressed", "--fail-on", "removed")


def store(parity, sha, own, cuda=None):
    """`own` and `cuda` are {(file, class, name): body}. By default CUDA passes the lane's tests."""
    for lane, tests in (("cuda", cuda or dict.fromkeys(own, "")), ("mi350", own)):
        for file in ("test_one", "test_two"):
            cases = [
                case(name, body, group)
                for (home, group, name), body in tests.items()
                if home == file and body is not None
            ]
            parity.write(f"{sha}/{lane}/python-pytest/{file}/{file}-0.xml", junit(*cases, case(f"{file}_stays")))
        parity.run(
            "import", f"{sha}/{lane}", "--sha", sha, "--lane", lane, "--date", f"2026-09-0{'abc'.index(sha[0]) + 1}"
        )


def moving(parity, sha):
    file, group, suffix = NAMES[sha]
    bodies = {"red": FAILED, "gap": SKIPPED, "missing": None, "late": SKIPPED * (sha == C)}
    store(parity, sha, {(file, group, f"test_{name}{suffix}"): body for name, body in bodies.items()})


def changes(parity, a, b):
    sql = "select test_name, old_test_name, change from commit_diff where (sha_a, sha_b, lane) = (?, ?, 'mi350')"
    return {tuple(row) for row in parity.rows(sql, a, b)}


@pytest.mark.parametrize("order", [(A, B, C), (C, A, B), (B, C, A)])
def test_a_test_is_followed_over_two_moves(parity, order):
    for sha in order:
        moving(parity, sha)
    parity.run("triage", "set", "test_gap", "--assignee", "first", "--state", "wont_fix", "--commit", A)
    assert changes(parity, B, A) == {
        (name, f"{name}_cuda", "renamed") for name in ("test_red", "test_gap", "test_late")
    }
    assert ("test_late_cuda", "test_late_cuda", "newly_skipped") in changes(parity, B, C)
    assert "was test_one::TestIt::test_gap" in str(parity.run("diff", A, B, *GATES))
    assert [entry["cause"] for entry in parity.json("explain", B, C, "--lane", "mi350")["entries"]] == ["newly_skipped"]

    def gaps():
        sql = "select test_name, since_sha, last_passed_sha, state from gaps where sha = ? order by 1"
        return [tuple(row) for row in parity.rows(sql, C)]

    assert gaps() == [
        ("test_gap_cuda", A, None, "wont_fix"),
        ("test_late_cuda", C, B, "open"),
        ("test_missing_cuda", A, None, "open"),
    ]
    assert [row[0] for row in parity.rows("select since_sha from failures where sha = ?", C)] == [A]
    sql = "select status from test_history where (test_file, test_name, lane) = ('test_two', 'test_red_cuda', 'mi350')"
    assert [row[0] for row in parity.rows(sql)] == ["FAILED"] * 3
    parity.run("triage", "set", "test_two::TestItCUDA::test_gap_cuda", "--clear", "state", "--commit", C)
    assert gaps()[0] == ("test_gap_cuda", A, None, "open")


@pytest.mark.parametrize(
    ("own", "cuda"),
    [
        (["test_x_cuda", "test_x_cpu"], ["test_x_cuda", "test_x_cpu"]),
        (["test_x_cuda"], ["test_x_cuda", "test_x_cpu"]),
        (["test_x_cuda", "test_x_cpu"], ["test_x_cuda"]),
        (["test_x_cuda"], ["test_x"]),
        (["test_x_cuda", "test_x"], ["test_x_cuda"]),
    ],
)
def test_a_doubtful_match_is_none(parity, own, cuda):
    store(parity, A, {("test_one", "TestIt", "test_x"): SKIPPED})
    store(parity, B, *({("test_one", "TestIt", name): "" for name in names} for names in (own, cuda)))
    found = changes(parity, A, B)
    assert ("test_x_cuda", None, "added") in found
    assert not any(old for _, old, _ in found)


def test_a_move_is_found_across_lost_evidence_and_outlasts_pruning(parity, world):
    today, world.clock = world.clock, datetime(2025, 1, 6, tzinfo=UTC)
    runs = [world.trunk(suite(a3=PASS), suite(a3=SKIP)) for _ in range(2)]
    runs += [world.trunk(suite(a3_cuda=PASS), suite(a3_cuda=SKIP)) for _ in range(3)]
    world.clock = today
    runs.append(world.trunk(suite(a3_cuda=PASS), suite(a3_cuda=SKIP)))
    job = runs[2].job(MI350, "default", 1)
    job.lose_reports()
    job.lose_log()
    first, *middle, last = (run.commit.sha for run in runs)
    parity.run("ingest", *middle, status=3)
    assert {change for *_, change in changes(parity, *middle[:2])} == {"unknown"}
    parity.run("triage", "set", "test_a3", "--assignee", "first", "--commit", middle[0])
    parity.run("prune", "--older-than", "90d", "--yes")
    assert parity.rows("select pruned from commits where sha = ?", middle[0]) == [(1,)]
    parity.run("ingest", last, first)
    assert parity.rows("select assignee, since_sha from gaps where sha = ?", last) == [("first", first)]


def test_a_commit_that_arrives_late_can_undo_a_pair(parity):
    old, new, twin = (("test_one", "TestIt", name) for name in ("test_x", "test_x_cuda", "test_x_cpu"))
    store(parity, A, {old: SKIPPED})
    parity.run("triage", "set", "test_x", "--assignee", "first", "--commit", A)
    store(parity, C, {new: SKIPPED})
    assert parity.rows("select assignee, since_sha from gaps where sha = ?", C) == [("first", A)]
    store(parity, B, {old: SKIPPED, twin: ""})
    assert parity.rows("select assignee, since_sha from gaps where sha = ?", C) == [(None, C)]
