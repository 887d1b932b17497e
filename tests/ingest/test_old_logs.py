"""Logs that an earlier release read are read again, by the stored job ids."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from driver import FAIL, suite

from parity.demo.artifacts import zipped
from parity.demo.server import API, Reply
from parity.demo.world import MI350

RED, GREEN = "an earlier release read a failed job's log", "an earlier release read its logs"


def age_the_logs(parity):
    with closing(sqlite3.connect(parity.db)) as db, db:
        db.execute("update _executions set log_is_current = 0, slices = null, version = version + 1")
    parity.run("rules", "reset")


def due(parity, *arguments):
    return [tuple(line.split("  ")) for line in parity.run("sync", "--dry-run", *arguments).stdout.splitlines()]


def stored(parity):
    return [parity.rows(f"select * from {view}") for view in ("parity", "results", "jobs", "incidents", "commits")]


@pytest.fixture
def runs(parity, fake, world):
    """A red commit and a newer green one, 100 days old, whose runs GitHub has deleted."""
    world.clock -= timedelta(days=100)
    runs = [world.trunk(suite(), suite(a1=FAIL, a2=None)), world.trunk(suite(), suite())]
    parity.run("ingest", *(run.commit.sha for run in runs))
    age_the_logs(parity)
    fake.meddle = without_runs
    fake.requests.clear()
    return runs


def without_runs(request, reply):
    return Reply(404) if request.service == API and "/actions/" in request.path else reply


def downloads(fake):
    return [request.service for request in fake.requests if request.service != API]


def test_ingest_reads_them_again_after_github_has_deleted_the_runs(parity, fake, runs):
    assert "read 8 logs again" in parity.run("ingest", runs[0].commit.sha).stderr
    assert parity.by_name("gaps") == {"test_a2": "MISSED"}
    parity.run("ingest", runs[0].commit.sha)
    assert downloads(fake) == ["logs"] * 8


def test_sync_heals_commits_of_any_age_red_first_and_without_api_calls(parity, fake, runs):
    assert due(parity) == [(runs[0].commit.sha, RED), (runs[1].commit.sha, GREEN)]
    assert downloads(fake) == []
    calls = len(fake.requests)
    assert due(parity, "--no-logs") == []
    fake.requests.clear()
    assert "2 stored commits" in parity.run("sync").stderr
    assert downloads(fake) == ["logs"] * 16
    assert len(fake.requests) == calls + 16
    assert parity.by_name("gaps") == {"test_a2": "MISSED"}
    assert parity.rows("select complete from commits") == [(1,), (1,)]
    assert due(parity) == []


def test_green_commits_are_spread_over_several_syncs(parity, runs, monkeypatch):
    monkeypatch.setattr("parity.ingest.ci.sync._GREEN_COMMITS_A_SYNC", 0)
    assert "1 more in later syncs" in parity.run("sync").stderr
    monkeypatch.undo()
    assert due(parity) == [(runs[1].commit.sha, GREEN)]


def test_a_log_that_is_gone_loses_nothing_and_only_ingest_asks_again(parity, fake, runs):
    before, job = stored(parity), runs[0].job(MI350, "default")
    log = job.log_on_s3
    for run in runs:
        for each in run.jobs:
            each.lose_log()
    assert "S3 lacks 8 logs" in parity.run("sync").stderr
    assert stored(parity) == before
    fake.requests.clear()
    parity.run("sync")
    assert downloads(fake) == []
    job.log_on_s3 = log
    assert "read 1 log again" in parity.run("ingest", runs[0].commit.sha, status=(0, 3)).stderr


def test_an_outage_is_not_taken_for_a_log_that_is_gone(parity, fake, runs):
    fake.meddle = lambda request, reply: Reply(503) if request.service == "logs" else without_runs(request, reply)
    assert "could not be downloaded" in parity.run("sync", "--prune-older-than", "90d").stderr
    fake.meddle = without_runs
    parity.run("sync")
    assert parity.by_name("gaps") == {"test_a2": "MISSED"}


def test_a_pruned_commit_stays_pruned(parity, fake, world):
    world.clock -= timedelta(days=100)
    old, kept = (world.trunk(suite(), suite(), world.commit(hours=0)).commit.sha for _ in range(2))
    parity.run("ingest", old, kept)
    age_the_logs(parity)
    parity.run("prune", "--older-than", "90d", "--yes")
    fake.meddle = without_runs
    assert due(parity) == [(kept, GREEN)]
    parity.run("sync")
    fake.requests.clear()
    parity.run("ingest", old, status=(0, 3))
    assert downloads(fake) == []
    assert parity.rows("select sha from commits where pruned") == [(old,)]


def test_a_logs_artifact_does_not_replace_the_jobs_own_log(parity, world):
    run = world.trunk(suite(), suite())
    job = run.job(MI350, "default")
    job.logs_artifact = zipped({"test-reports/test_a_1.1_0a_.log": "test_a.py::TestIt::test_a1 PASSED\n"})
    parity.run("ingest", run.commit.sha)
    age_the_logs(parity)
    job.lose_log()
    parity.run("ingest", run.commit.sha)
    assert parity.rows("select toolkit from jobs where id = ?", job.id) == [("ROCm 7.1",)]


@pytest.mark.parametrize(
    "command",
    [("prune", "--older-than", "1d", "--yes"), ("sync", "--since", "1d", "--no-logs", "--prune-older-than", "1d")],
)
def test_a_red_commit_is_not_pruned_until_its_logs_are_read_again(parity, runs, command):
    parity.run(*command)
    assert parity.rows("select sha from commits where pruned") == []
