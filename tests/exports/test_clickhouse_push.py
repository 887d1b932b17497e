"""`parity push`: failures, races, older layouts and passwords."""

import re
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from clickhouse_server import PASSWORD, USER
from copies import assert_same_diffs, ingest, lossy_run
from driver import FAIL, SKIP, suite

from parity.exports.copying import PUBLIC


@pytest.mark.parametrize(("times", "said"), [(0, "No space left"), (2, "but 16 were sent")])
@pytest.mark.slow
def test_a_push_that_fails_or_lands_twice_shows_nothing_and_is_swept(parity, world, clickhouse, times, said):
    run, heal = lossy_run(world)
    ingest(parity, run, status=3)
    clickhouse.send(parity)
    before = {table: Counter(clickhouse.rows(table)) for table in PUBLIC}
    heal()
    ingest(parity, run)
    clickhouse.server.on_insert = lambda statement: times if re.search(r"\b_verdicts", statement) else 1
    assert said in clickhouse.send(parity, status=1).stderr
    assert {table: Counter(clickhouse.rows(table)) for table in PUBLIC} == before
    clickhouse.server.on_insert = lambda statement: 1
    assert clickhouse.written(parity) == 1
    assert clickhouse.query("select uniqExact(load) from _results") == [(3,)]
    clickhouse.query(
        "alter table _pushes update pushed_at = pushed_at - interval 2 day where 1 settings mutations_sync = 1"
    )
    assert clickhouse.written(parity) == 0
    clickhouse.assert_equals(parity)
    for table in PUBLIC:
        assert len(clickhouse.rows(f"_{table}")) == len(clickhouse.rows(table))


@pytest.mark.slow
def test_a_push_that_is_killed_halfway_shows_nothing_and_the_next_finishes_it(parity, world, clickhouse):
    ingest(parity, world.trunk(suite(), suite(a1=SKIP)))
    parity.env |= {"CLICKHOUSE_USER": USER, "CLICKHOUSE_PASSWORD": PASSWORD}

    def kill(statement):
        if re.search(r"\b_parity\b", statement):
            process.kill()
        return 1

    clickhouse.server.on_insert = kill
    with parity.start(*clickhouse.command) as process:
        assert process.wait() == -9
    assert clickhouse.rows("_verdicts") and not any(map(clickhouse.rows, PUBLIC))
    clickhouse.server.on_insert = lambda statement: 1
    assert [clickhouse.written(parity), clickhouse.written(parity)] == [1, 0]
    clickhouse.assert_equals(parity)


@pytest.mark.slow
def test_when_two_machines_race_the_fuller_copy_wins_whole(parity, other, world, clickhouse):
    run, heal = lossy_run(world)
    ingest(other, run, status=3)
    heal()
    ingest(parity, run)
    clickhouse.apart, overtaken = True, threading.Event()

    def overtake(statement):
        if re.search(r"\b_verdicts", statement) and not overtaken.is_set():
            overtaken.set()
            clickhouse.send(parity)
        return 1

    clickhouse.server.on_insert = overtake
    clickhouse.send(other)
    assert clickhouse.query("select count() from _pushes where done") == [(2,)]
    clickhouse.assert_equals(parity)


@pytest.mark.slow
def test_two_machines_push_their_own_commits_to_a_new_database_at_once(parity, other, world, clickhouse):
    runs = [world.trunk(suite(), suite()), world.trunk(suite(), suite(a1=FAIL))]
    ingest(parity, runs[0])
    ingest(other, runs[1])
    clickhouse.apart = True
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(clickhouse.written, (parity, other))) == [1, 1]
    ingest(parity, runs[1])
    clickhouse.assert_equals(parity, ["verdicts", "parity", "parity_summary"])
    assert assert_same_diffs(parity, clickhouse, [tuple(run.commit.sha for run in runs)])


@pytest.mark.slow
def test_a_push_adds_what_an_older_layout_lacks_and_leaves_other_tables_alone(parity, world, clickhouse):
    ingest(parity, world.trunk(suite(), suite()))
    clickhouse.send(parity)
    clickhouse.server.statements.clear()
    clickhouse.send(parity)
    assert not [sql for sql in clickhouse.server.statements if re.match(r"create|alter|insert|delete", sql, re.I)]
    clickhouse.query("alter table _verdicts drop column detail, modify comment 'Made by parity push. 0'")
    clickhouse.query("create or replace view verdicts as (select 1) comment 'Made by parity push. 0'")
    clickhouse.send(parity)
    clickhouse.assert_equals(parity)
    clickhouse.query("create or replace table jobs (mine Int8) engine = Memory")
    assert "jobs exists, and parity did not make it" in clickhouse.send(parity, status=1).stderr


@pytest.mark.slow
def test_the_password_is_never_printed(demo, clickhouse):
    demo.env["CLICKHOUSE_PASSWORD"] = "wrong-pa55"
    said = [clickhouse.send(demo, status=1).stderr, demo.run("push", "http://127.0.0.1:9", status=1).stderr]
    assert "Authentication failed" in said[0]
    for url in (
        "http://me:wrong-pa55@127.0.0.1:9",
        "http://127.0.0.1:9/?password=wrong-pa55",
        "http://127.0.0.1:wrong-pa55",
    ):
        said.append(demo.run("push", url, status=1).stderr)
    assert all("pa55" not in text and text.count("\n") == 1 for text in said), said


@pytest.mark.slow
def test_push_to_the_embedded_engine(parity, world, engine):
    ingest(parity, world.trunk(suite(), suite()))
    assert [parity.spawn("push", f"chdb://{parity.folder}/engine").stdout[0] for _ in range(2)] == ["1", "0"]


@pytest.mark.slow
def test_a_push_takes_no_count_from_a_stale_replica(parity, world, clickhouse):
    def answer(body, parameters, fresh=clickhouse.server.answer):
        stale = b"select count()" in body or "select count()" in parameters.get("query", "")
        return b"0\n" if stale and parameters.get("select_sequential_consistency") != "1" else fresh(body, parameters)

    ingest(parity, world.trunk(suite(), suite()))
    clickhouse.server.answer = answer
    assert clickhouse.written(parity) == 1
