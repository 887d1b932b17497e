"""The views as any SQLite client sees them, and the work that the hot ones do."""

import os
import re
import sqlite3
import subprocess
from contextlib import closing

import pytest
from driver import PASS, SKIP, suite

from parity.demo.world import CUDA, MI350
from parity.queries import catalog
from parity.queries.connection import column_types, columns_of

VIEWS = [view.name for view in catalog.views()]
HOT = {
    "diff": "select * from commit_diff where sha_a = :a and sha_b = :b",
    "across lanes": "select * from lane_diff where sha_a = :b and lane_a = 'cuda' and sha_b = :b and lane_b = 'mi350'",
    "gaps in parity": "select * from parity where sha = :b and is_gap = '1'",
    "counting them": "select count(*) from parity where sha = :b and lane = 'mi350' and is_gap = :one",
    "ledger": "select * from gap_changes where sha_a = :a and sha_b = :b",
    "one verdict": "select * from verdicts where sha = :b and test_name = 'test_a1'",
    **{
        view: f"select * from {view} where sha = :b"
        for view in ("gaps", "parity_summary", "lanes", "jobs", "alerts", "losses", "reports")
    },
}
BY_COMMIT = HOT | {view: f"select * from {view} where sha = :b" for view in ("parity", "verdicts", "results")}


def steps(parity, sql, shas):
    """How many instructions SQLite runs for a query: its work, without a clock."""
    ticks = []
    with closing(sqlite3.connect(parity.db)) as db:
        db.execute("select * from commits limit 0")
        db.set_progress_handler(lambda: ticks.append(1), 10)
        db.execute(sql, {"a": shas[-2], "b": shas[-1], "one": "1"}).fetchall()
    return 10 * len(ticks)


def land(parity, world, count, **more):
    shas = [
        world.trunk(suite(**more), suite(a1=SKIP, a2=(PASS, SKIP)[number % 2], **more)).commit.sha
        for number in range(count)
    ]
    parity.run("ingest", *shas)
    return shas


@pytest.mark.slow
def test_work_does_not_grow_with_the_number_of_commits(parity, world):
    shas = land(parity, world, 2)
    few = {name: steps(parity, sql, shas) for name, sql in BY_COMMIT.items()}
    shas = land(parity, world, 20)
    assert [name for name, sql in BY_COMMIT.items() if steps(parity, sql, shas) > 1.1 * few[name] + 50] == []


def test_the_hot_queries_do_not_visit_every_test(parity, world):
    many = {f"b{number}": PASS for number in range(20_000)}
    shas = land(parity, world, 2, **many)
    assert {name: work for name, sql in HOT.items() if (work := steps(parity, sql, shas)) > 2 * len(many)} == {}
    assert steps(parity, "select * from verdicts where test_name = 'test_a1'", shas) < len(many)


def test_an_unchanged_commit_stores_no_list_again_whichever_shards_ran_it(parity, world):
    world.slice_size = 500
    cases = suite(**{f"a{number}": (PASS, SKIP)[number % 5 == 0] for number in range(3000)})
    lists = []
    for shards in (2, 3):
        run = world.run(world.commit())
        for build in (CUDA, MI350):
            world.add_build(run, build.only(default=shards, distributed=1, inductor=1), cases)
        parity.run("ingest", run.commit.sha)
        lists += parity.rows("select count(*) from _lists")
    assert lists[0] == lists[1]


def test_verdicts_point_to_the_right_results_however_files_are_sliced(parity, world):
    for size in (300, 700, 300):
        world.slice_size = size
        cases = suite(**{f"a{n}": PASS._replace(seconds=(n + len(world.commits)) / 8) for n in range(2000)})
        sha = world.trunk(cases, cases).commit.sha
        parity.run("ingest", sha)
        verdicts = parity.by_name("verdicts", "seconds, job_id", sha=sha, lane="mi350")
        assert verdicts == parity.by_name("results", "seconds, job_id", sha=sha, lane="mi350")
        assert {name: row[0] for name, row in verdicts.items()} == {
            test.name: case.seconds for test, case in cases.items()
        }


def test_every_view_is_described_and_answers_on_an_empty_database(parity):
    parity.run("rules", "reset")
    assert all("One row per" in view.description for view in catalog.views())
    assert [view for view in VIEWS if parity.rows(f"select * from {view}")] == []


def test_every_public_column_is_described(demo):
    with closing(sqlite3.connect(demo.db)) as db:
        columns = {view.name: (view, columns_of(db, view.name)) for view in catalog.views()}
    bare = {name: set(own) - set(view.describe(own)) for name, (view, own) in columns.items()}
    assert {name: own for name, own in bare.items() if own} == {}


def test_every_column_that_holds_numbers_has_their_type(demo):
    """Datasette's filters are text, and match a number only in a typed column. Exports take their types from it too."""
    wrong = set()
    with closing(sqlite3.connect(demo.db)) as db:
        for view in VIEWS:
            types = column_types(db, view)
            for row in db.execute(f"select * from {view} limit 2000"):
                pairs = zip(types.items(), row, strict=True)
                wrong |= {(view, name) for (name, kind), value in pairs if not isinstance(value, (kind or str) | None)}
    assert wrong == set()


@pytest.mark.parametrize("query", [*catalog.views(), *catalog.saved_queries()], ids=lambda query: query.name)
def test_only_staging_knows_how_results_are_packed(query):
    assert re.findall(r"\b(?:block_id|slot|_blocks|_lists|_chunks|_codes|_verdicts|_outcomes)\b", query.template) == []


@pytest.mark.parametrize("view", VIEWS)
def test_an_unfiltered_view_gives_its_first_rows_without_reading_all(demo, view):
    assert steps(demo, f"select * from {view} limit 5", [None, None]) < 300_000


def test_triage_of_other_tests_adds_no_work_to_failures(demo):
    before = steps(demo, "select * from failures", [None, None])
    with closing(sqlite3.connect(demo.db)) as db, db:
        sql = """
            insert into _triage (test_file, test_class, test_name, field, config, value, updated_at, replaced)
            values ('test_other', 'TestOther', ?, 'assignee', '', 'someone', '2026-01-01T00:00:00Z', '[]')
        """
        db.executemany(sql, [(f"test_{number}",) for number in range(5000)])
    assert steps(demo, "select * from failures", [None, None]) < before + 5000


def test_a_users_own_view_survives_when_ours_are_replaced(demo):
    with closing(sqlite3.connect(demo.db)) as db, db:
        db.execute("create view mine as select count(*) from gaps")
        db.execute("drop view lanes")
        db.execute("update _settings set value = 'older' where name = 'views'")
    demo.run("commits")
    assert demo.rows("select * from mine") == demo.rows("select count(*) from gaps")


@pytest.mark.skipif("PARITY_OLD_SQLITE" not in os.environ, reason="set PARITY_OLD_SQLITE to a sqlite3 3.35 program")
@pytest.mark.slow
def test_sqlite_3_35_reads_every_view_alike(demo):
    shas = [sha for (sha,) in demo.rows("select sha from commits where branch = 'main' order by position")]
    for view in VIEWS:
        columns = {name for (name,) in demo.rows("select name from pragma_table_info(?)", view)}
        pinned = {"sha": shas[6], "sha_a": shas[6], "sha_b": shas[-1]}
        where = " and ".join(f"{name} = '{sha}'" for name, sha in pinned.items() if name in columns) or "1"
        texts = " || ".join(
            f"length(quote({name}))" for name in sorted(columns) if "pct" not in name and "seconds" not in name
        )
        sql = f"select count(*), count(distinct {texts}) from {view} where {where}"
        old = subprocess.check_output([os.environ["PARITY_OLD_SQLITE"], demo.db, sql], text=True)
        assert tuple(map(int, old.split("|"))) == demo.rows(sql)[0], view
