"""`parity prune`, and `sync --prune-older-than`."""

import gzip
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest
from driver import FAIL, PASS, SKIP, Parity, case, junit, suite
from small_disk import on_small_disk

from parity.demo.artifacts import Case
from parity.demo.server import Fake
from parity.demo.world import MI350, World
from parity.ingest.store import space

LONG_AGO = datetime(2025, 1, 6, tzinfo=UTC)  # a Monday
PRUNE = ("prune", "--older-than", "90d", "--yes")
FREED = 5 * 57 * 2000  # bytes: the messages of five commits of `history`. A usual keeps those of the sixth
AGES = "since_sha, since_at_least, last_passed_sha"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Four commits in each of two weeks long ago, the last of them unsound, and one commit today."""
    parity, world = Parity(tmp_path_factory.mktemp("pruning")), World()
    today, world.clock = world.clock, LONG_AGO
    one, both = {"a1": SKIP}, {"a1": SKIP, "a2": SKIP}
    for number, gaps in enumerate([{}, one, both, both, one, one, one, {}]):
        bulky = {f"i{n}": Case("SKIPPED", f"{number} {n} " + "x" * 2000) for n in range(3, 60)}
        run = world.trunk(suite(**bulky), suite(**bulky, **gaps), world.commit(hours=40))
    run.job(MI350, "default").cancel()
    world.clock = today
    world.trunk(suite(), suite(**both))
    with Fake(world) as fake:
        parity.env |= fake.environment
        parity.run("ingest", *(commit.sha for commit in world.commits), status=3)
        yield parity, fake


@pytest.fixture
def history(parity, stored):
    original, fake = stored
    shutil.copy(original.db, parity.db)
    parity.env |= fake.environment
    return [commit.sha for commit in fake.world.commits]


def commits_of_one_week(world, *rocm):
    world.clock = LONG_AGO
    return [world.trunk(suite(), suite(a1=each)).commit.sha for each in rocm]


def test_prune_keeps_summaries_gap_ages_labels_and_a_sound_commit_a_week(parity, history):
    parity.run("import", parity.write("r.xml", junit(case("test_a"))), "--sha", "mine", "--lane", "mine")
    ages = "select test_name, since_sha, last_passed_sha from gaps where sha = ?"
    kept = ["select * from parity_summary", "select * from lanes", "select id, counted, reason_kind from jobs"]
    before = [parity.rows(sql) for sql in kept], parity.rows(ages, history[-1]), parity.db.stat().st_size
    assert before[1] == [("test_a1", history[1], history[0]), ("test_a2", history[8], history[6])]
    parity.run("prune", "--older-than", "90d", "--yes")

    assert ([parity.rows(sql) for sql in kept], parity.rows(ages, history[-1])) == before[:2]
    assert parity.db.stat().st_size < before[2]
    for view in ("results", "verdicts"):
        assert {sha for (sha,) in parity.rows(f"select distinct sha from {view}")} == {
            history[3],
            history[6],
            history[8],
            "mine",
        }
    assert "Nothing to prune" in parity.run("prune", "--older-than", "90d").stdout

    parity.run("rules", "load", parity.write("rules.toml", "excluded_files = []"))
    assert parity.rows(ages, history[-1]) == before[1]
    parity.run("doctor", "--offline")


def test_pruned_detail_is_unknown_and_comes_back_while_upstream_has_it(parity, stored, history, monkeypatch):
    changes = parity.json("diff", history[1], history[8])["changes"]
    parity.run("prune", "--older-than", "90d", input="y\n")
    for shas in ((history[1], history[8]), (history[8], history[1])):
        assert {row["change"] for row in parity.json("diff", *shas, status=3)["changes"]} == {"unknown"}
    assert "pruned" in parity.run("diff", history[0], history[1], status=3).stderr

    parity.run("ingest", history[1])
    assert parity.json("diff", history[1], history[8])["changes"] == changes
    summaries = parity.rows("select * from parity_summary where sha = ?", history[2])
    monkeypatch.setattr(stored[1].world.runs[2].jobs[1], "on_s3", None)
    parity.run("ingest", history[2], status=3)
    assert parity.rows("select * from parity_summary where sha = ?", history[2]) == summaries
    parity.run(*PRUNE)
    assert parity.rows("select count(*) from results where sha = ?", history[2]) == [(0,)]


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_prune_shows_what_would_go_and_asks(parity, history, answer):
    before = parity.db.read_bytes()
    assert "This drops" in parity.run("prune", "--older-than", "1d", input=answer, status=1).stdout
    assert parity.db.read_bytes() == before


def test_prune_spares_a_lane_imported_onto_a_ci_commit(parity, world):
    world.clock = LONG_AGO
    shas = [world.trunk(suite(), suite()).commit.sha for _ in range(3)]
    parity.run("ingest", *shas)
    parity.run(
        "import", parity.write("python-pytest/test_a/r.xml", junit(case("test_a"))), "--sha", shas[0], "--lane", "mine"
    )
    parity.run("prune", "--older-than", "90d", "--yes")
    assert parity.rows("select sha from commits where pruned") == [(shas[1],)]
    assert parity.by_name("verdicts", lane="mine") == {"test_a": "PASSED"}


def test_prune_leaves_no_table_with_rows_for_each_test(parity, history):
    parity.run(*PRUNE)
    sql = """
        select t.name from sqlite_master t join pragma_table_info(t.name) c
        where t.type = 'table' and c.name = 'side_id'
    """
    pruned = "select s.id from _sides s join _commits using (sha) where pruned"
    left = {table for (table,) in parity.rows(sql) if parity.rows(f"select 1 from {table} where side_id in ({pruned})")}
    assert left == {"_losses", "_tallies", "_summaries", "_pruned_states"}


def test_a_pruned_pass_still_ends_a_run_as_a_gap(parity, world):
    first, passed, third, fourth = commits_of_one_week(world, SKIP, PASS, SKIP, SKIP)
    parity.run("ingest", first, passed, fourth)
    parity.run(*PRUNE)
    parity.run("ingest", third)
    assert parity.rows(f"select {AGES} from gaps") == [(third, 0, passed)] * 2


def test_a_pass_stored_among_pruned_commits_moves_the_start_to_a_pruned_one(parity, world):
    shas = commits_of_one_week(world, SKIP, PASS, FAIL, SKIP, SKIP)
    parity.run("ingest", shas[0], *shas[3:])
    parity.run(*PRUNE)
    assert parity.rows(f"select {AGES} from gaps") == [(shas[0], 1, None)]
    parity.run("ingest", *shas[1:3])
    assert parity.rows(f"select {AGES} from gaps") == [(shas[3], 0, shas[1])]


def test_history_counts_pruned_commits_as_unknown(parity, history):
    parity.run(*PRUNE)
    table = parity.run("history", "test_a2", "--lane", "mi350").stdout
    assert "pruned" in table
    sql = "select sha from test_history where test_name = 'test_a2' and lane = 'mi350' and status = 'UNKNOWN'"
    assert sorted(parity.rows(sql)) == sorted(parity.rows("select sha from commits where pruned"))


def test_ages_through_commits_that_format_1_pruned_outlive_a_change_of_rules(parity):
    parity.write(
        "parity.db", gzip.decompress((Path(__file__).parents[2] / "formats/1/database.sqlite.gz").read_bytes())
    )
    parity.run("commits")
    ages = f"select sha, lane, test_name, {AGES} from gaps"
    before = parity.rows(ages)
    assert parity.rows("select 1 from gaps join commits c on c.sha = since_sha and c.pruned")
    parity.run("rules", "load", parity.write("rules.toml", '[aliases]\ngfx1250 = "mi450"'))
    assert parity.rows(ages) == before


def test_prune_does_not_wait_for_a_paused_reader_and_finishes_later(parity, history, monkeypatch):
    monkeypatch.setattr(space, "_WAIT_FOR_READERS_MS", 0)
    before = parity.db.stat().st_size
    with closing(sqlite3.connect(parity.db)) as reader:
        rows = reader.execute("select sha from verdicts")
        next(rows)
        assert "paused download" in parity.run(*PRUNE).stderr
        assert {sha for (sha,) in rows} == set(history)
    assert "Finished an earlier prune" in parity.run(*PRUNE).stdout
    assert before - parity.db.stat().st_size > FREED


@pytest.mark.parametrize(("vacuum", "room"), [("incremental", "100K"), ("none", "500K")], ids=["new", "from format 1"])
@pytest.mark.slow
def test_a_prune_that_ran_out_of_disk_finishes_once_there_is_room(parity, history, vacuum, room):
    with closing(sqlite3.connect(parity.db)) as db:
        db.executescript(f"pragma auto_vacuum = {vacuum}; vacuum")
    before, ages = parity.db.stat().st_size, parity.by_name("gaps", AGES, sha=history[-1])
    prune = " ".join(("parity", *PRUNE))
    done = on_small_disk(parity, f"fill {room}; {prune}; rm disk/filler; {prune} && cp disk/parity.db .")
    assert "run it again to finish" in done.stderr
    assert before - parity.db.stat().st_size > FREED
    assert parity.by_name("gaps", AGES, sha=history[-1]) == ages


def test_sync_prunes_old_commits_but_none_that_is_still_running(parity, world):
    today = world.clock
    old, weekly = commits_of_one_week(world, PASS, SKIP)
    world.clock = today
    running, new = (world.trunk(suite(), suite(a1=SKIP)) for _ in range(2))
    running.job(MI350, "inductor").conclusion = None
    parity.run("ingest", old, weekly)
    parity.run("sync", "--prune-older-than", "3d", "--dry-run")
    assert parity.rows("select sha from commits where pruned") == []
    assert "pruned 1 commit" in parity.run("sync", "--prune-older-than", "3d").stderr
    assert parity.rows("select sha from commits where pruned") == [(old,)]
    assert parity.by_name("gaps", AGES, sha=new.commit.sha) == {"test_a1": (weekly, 0, old)}
    assert "--prune-older-than" in parity.run("sync", "--prune-older-than", "old", status=2).stderr
