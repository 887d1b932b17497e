"""A sync of many commits: working ahead, the forecast, and the hourly limit."""

import os
import pty
import signal
import sqlite3
import threading
import time
from concurrent.futures import wait
from contextlib import closing
from datetime import timedelta
from types import SimpleNamespace

import stamina
from driver import SKIP, suite

from parity.demo.server import API, LOGS, as_json
from parity.ingest.ci.forecast import Forecast
from parity.ingest.ci.ingester import Ingester
from parity.ingest.upstream.http import Allowance, Client
from parity.ingest.workers import Threads


def spent(seconds):
    reset = str(int(time.time()) + seconds)
    return as_json({}, 403, X_RateLimit_Limit="5000", X_RateLimit_Remaining="0", X_RateLimit_Reset=reset)


def test_the_next_commit_is_asked_for_before_this_one_is_published(parity, fake, world, monkeypatch):
    runs = [world.trunk(suite(), suite(a1=SKIP)) for _ in range(3)]
    asked, publish, in_time = threading.Event(), Ingester._publish, []

    def meddle(request, reply):
        if request.path.endswith(f"/runs/{runs[0].id}/jobs"):
            asked.set()
        return reply

    fake.meddle = meddle
    monkeypatch.setattr(Ingester, "_publish", lambda *args: (in_time.append(asked.wait(30)), publish(*args)))
    err = parity.run("sync").stderr
    assert in_time == [True] * 3
    assert "2 commits left, " in err
    assert "1 commit left, " in err
    assert parity.rows("select count(*), min(since_sha), max(since_sha) from gaps") == [(3, *[runs[0].commit.sha] * 2)]


def test_the_next_commits_files_are_listed_while_every_download_is_stalled(parity, fake, world, monkeypatch):
    older, _ = (world.trunk(suite(), suite()) for _ in range(2))
    listed, in_time = threading.Event(), []

    def meddle(request, reply):
        if request.service == LOGS:
            in_time.append(listed.wait(30))
            listed.set()
        elif request.query.get("prefix", "").endswith(f"/{older.id}/"):
            listed.set()
        return reply

    fake.meddle = meddle
    monkeypatch.setattr("parity.ingest.ci.ingester.CONNECTIONS", 1)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    parity.run("sync")
    assert set(in_time) == {True}


def test_downloads_start_in_the_order_given():
    threads, started = Threads(1), []
    wait([threads.submit(lambda job: (started.append(job), time.sleep(0)), job) for job in range(2000)])
    assert started == list(range(2000))


def test_a_limit_met_while_working_ahead_spares_the_commit_in_hand(parity, fake, world):
    older, newer = (world.trunk(suite(), suite()) for _ in range(2))
    fake.meddle = lambda request, reply: spent(3000) if request.path.endswith(f"/{older.id}/jobs") else reply
    assert "Run this again then" in parity.run("sync", status=1).stderr
    assert parity.rows("select sha from commits where complete") == [(newer.commit.sha,)]
    fake.meddle = lambda request, reply: reply
    parity.run("sync")
    assert parity.rows("select count(*) from commits where complete") == [(2,)]


def test_commits_whose_listing_met_the_limit_still_need_their_calls(parity, fake, world, monkeypatch):
    older, _ = (world.trunk(suite(), suite()) for _ in range(2))
    fake.meddle = lambda request, reply: spent(3000) if request.path.endswith(f"/{older.id}/jobs") else reply
    publish = Ingester._publish
    monkeypatch.setattr(Ingester, "_publish", lambda run, *args: (wait(run._surveys.values()), publish(run, *args)))
    assert "if run again at each reset" in parity.run("sync", status=1).stderr


def test_a_catch_up_that_left_two_commits_unpublished_comes_back_to_both(parity, world):
    world.clock -= timedelta(days=30)
    shas = []
    for _ in range(3):
        shas.append(world.trunk(suite(), suite()).commit.sha)
        world.clock += timedelta(days=1)
    parity.run("ingest", *shas)
    with closing(sqlite3.connect(parity.db)) as db, db:
        db.execute("update _commits set ingested_at = null where sha != ?", shas[:1])
    assert parity.run("sync", "--dry-run").stdout.split()[::2] == shas[1:]


def test_a_commit_that_github_failed_on_in_a_catch_up_is_tried_again(parity, fake, world):
    world.clock -= timedelta(days=30)
    shas = []
    for _ in range(3):
        shas.append(world.trunk(suite(), suite()).commit.sha)
        world.clock += timedelta(days=1)
    parity.run("ingest", shas[0])
    fake.meddle = lambda request, reply: as_json({}, 500) if shas[1] in repr(request) else reply
    assert "was not ingested" in parity.run("sync", status=3).stderr
    fake.meddle = lambda request, reply: reply
    parity.run("sync")
    assert parity.rows("select sha from commits where complete order by position") == [(sha,) for sha in shas]
    assert parity.run("sync", "--dry-run").stdout == ""


def test_on_a_terminal_sync_waits_for_the_limit_and_goes_on(parity, fake, world, monkeypatch):
    world.trunk(suite(), suite())
    limits, waited, monotonic = [spent(3000)], [], time.monotonic
    fake.meddle = lambda request, reply: limits.pop() if limits and request.service == API else reply
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + sum(waited))
    monkeypatch.setattr(time, "sleep", waited.append)
    monkeypatch.setattr("parity.commands.sync.sys", SimpleNamespace(stderr=SimpleNamespace(isatty=lambda: True)))
    with stamina.set_testing(False):
        assert "Waiting to go on" in parity.run("sync").stderr
    assert 2900 < sum(waited) < 3010
    assert parity.rows("select complete from commits") == [(1,)]


def test_ctrl_c_ends_the_wait_and_keeps_what_was_stored(parity, fake, world):
    older, newer = (world.trunk(suite(), suite()) for _ in range(2))
    fake.meddle = lambda request, reply: spent(3000) if request.path.endswith(f"/{older.id}/jobs") else reply
    screen, terminal = pty.openpty()
    with parity.start("sync", stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"Waiting to go on" not in shown or b"1 commit left" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    os.close(screen)
    assert parity.rows("select sha from commits where complete") == [(newer.commit.sha,)]


def test_the_forecast_counts_the_hours_that_the_calls_need(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 0)
    api = Client("the API", "", print)
    forecast = Forecast(api, 301)
    api.calls, api.allowance, api.patient = 50, Allowance(4950, 5000, 1800), True
    assert forecast.after(1, 0) == (  # 15,000 calls: these 4,950, two whole hours from 00:30, and 50 more
        "300 commits left, 4,950 API calls left. It should end at about 02:30 UTC, after waiting for the rate limit."
    )
