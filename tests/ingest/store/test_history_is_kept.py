"""What cannot be downloaded again outlives prunes, backups, restores and upgrades."""

import gzip
import re
import sqlite3
import subprocess
import warnings
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from driver import COMMAND, case, junit, suite

import parity as api
from parity.demo.world import CUDA, MI350

ROOT = Path(__file__).parents[3]
PRUNE = ("prune", "--older-than", "90d", "--yes")


def week(world, count):
    world.clock = datetime(2025, 1, 6, tzinfo=UTC)  # a Monday
    return [world.trunk(suite(), suite(), world.commit(hours=24)) for _ in range(count)]


def ingest(parity, runs):
    shas = [run.commit.sha for run in runs]
    parity.run("ingest", *shas, status=(0, 3))
    return shas


def whole(parity):
    return [sha for (sha,) in parity.rows("select sha from commits where not pruned order by position")]


def change(parity, sql):
    with closing(sqlite3.connect(parity.db)) as db:
        db.executescript(sql)


def released(parity, version, name="parity.db"):
    return parity.write(name, gzip.decompress((ROOT / f"tests/formats/{version}/database.sqlite.gz").read_bytes()))


def store(parity, label, db="parity.db"):
    parity.run("import", parity.write("r.xml", junit(case("test_a"))), "--sha", label, "--lane", "mine", "--db", db)


def test_a_week_with_no_sound_commit_keeps_its_fullest(parity, world):
    runs = week(world, 3)
    for run in runs:
        run.job(CUDA, "inductor").cancel()
        run.job(MI350, "inductor").cancel()
    runs[2].job(MI350, "default").cancel()
    shas = ingest(parity, runs)
    parity.run(*PRUNE)
    assert whole(parity) == [shas[1]]


def test_a_kept_commit_stays_when_a_better_one_comes(parity, world):
    runs = week(world, 3)
    runs[0].job(MI350, "default").cancel()
    (first,) = ingest(parity, runs[:1])
    parity.run(*PRUNE)
    later = ingest(parity, runs[1:])
    parity.run(*PRUNE)
    assert whole(parity) == [first, later[1]]


def test_a_cutoff_that_moves_through_a_week_keeps_one_commit(parity, world):
    runs = week(world, 4)
    shas = ingest(parity, runs)
    for run in runs:
        age = (datetime.now(UTC) - run.commit.when) // timedelta(hours=1) - 1
        parity.run("sync", "--prune-older-than", f"{age}h")
    assert whole(parity) == shas[:1]


def test_what_an_earlier_release_kept_is_found_at_the_upgrade(parity, world):
    runs = week(world, 4)
    shas = ingest(parity, runs)
    age = (datetime.now(UTC) - runs[1].commit.when) // timedelta(hours=1) - 1
    parity.run("prune", "--older-than", f"{age}h", "--yes")
    forget = "drop table _kept_commits; delete from _settings where name in ('database_id', 'began_without_id');"
    change(parity, forget + (ROOT / "queries/schema/3_upkeep.sql").read_text())
    parity.run(*PRUNE)
    assert whole(parity) == [shas[1]]


@pytest.mark.parametrize(
    "unfinish",
    [
        "update _commits set ingested_at = null where sha = '{}'",
        "update _runs set status = 'in_progress' where sha = '{}'",
    ],
)
def test_an_unfinished_commit_is_neither_pruned_nor_its_weeks_best(parity, world, unfinish):
    shas = ingest(parity, week(world, 4))
    change(parity, f"{unfinish.format(shas[0])}; {unfinish.format(shas[3])}")
    assert "not pruning 2 commits" in parity.run(*PRUNE).stderr
    assert whole(parity) == [shas[0], *shas[2:]]


@pytest.mark.parametrize(
    "command", [("prune", "--older-than", "3M"), ("prune", "--older-than", "23h"), ("sync", "--prune-older-than", "3M")]
)
def test_an_age_under_a_day_is_refused(parity, command):
    assert "under a day" in parity.run(*command, status=2).stderr


def test_an_age_inside_since_is_refused(parity):
    assert "inside --since" in parity.run("sync", "--prune-older-than", "2d", status=2).stderr


def test_a_damaged_database_replaces_no_backup(parity):
    store(parity, "one")
    parity.run("backup", "good.db")
    good = (parity.folder / "good.db").read_bytes()
    ((page, size),) = parity.rows(
        "select rootpage, page_size from sqlite_master, pragma_page_size where name = '_chunks'"
    )
    with parity.db.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))
    assert "damaged" in parity.run("backup", "good.db", "--force", status=1).stderr
    assert (parity.folder / "good.db").read_bytes() == good
    assert not list(parity.folder.glob(".good*"))


def test_a_backup_replaces_its_own_but_not_anothers(parity):
    store(parity, "one")
    store(parity, "one", db="other.db")
    parity.run("backup", "nightly.db")
    store(parity, "two")
    parity.run("backup", "nightly.db", "--force")
    assert "another's backup" in parity.run("backup", "nightly.db", "--force", "--db", "other.db", status=1).stderr
    assert len(parity.json("commits", "--db", "nightly.db")) == 2


@pytest.mark.parametrize("version", [1, 2])
def test_a_backup_from_before_the_upgrade_is_still_its_own(parity, version):
    released(parity, version)
    store(parity, "one", db="other.db")
    parity.run("backup", "nightly.db")
    parity.run("backup", "nightly.db", "--force")
    parity.run("backup", "nightly.db", "--force", "--db", "other.db", status=1)
    assert f"from format {version} to 3" in parity.run("commits").stderr
    assert "upgrad" not in parity.run("commits").stderr
    parity.run("backup", "nightly.db", "--force")


def test_python_warns_of_an_upgrade_once(parity):
    path = released(parity, 2)
    with pytest.warns(api.ParityWarning, match="from format 2 to 3"):
        api.connect(path, warn=False)
    with warnings.catch_warnings(action="error"):
        api.connect(path)


def test_serve_says_that_it_upgrades(parity):
    released(parity, 2)
    with parity.start("serve", "--port", "0") as server:
        try:
            assert "from format 2 to 3" in server.stderr.readline()
        finally:
            server.kill()


@pytest.mark.parametrize(("backup", "commits"), [("parity.db.bak", 1), ("mistyped.db", 2)])
def test_the_restore_steps_lose_nothing_as_typed(parity, backup, commits):
    store(parity, "one")
    parity.run("backup", "parity.db.bak")
    store(parity, "two")
    steps = re.search(r"To restore.*?```sh\n(.*?)```", (ROOT / "docs/upkeep.md").read_text(), re.DOTALL)[1]
    env = parity.env | {"PATH": f"{Path(COMMAND).parent}:{parity.env['PATH']}"}
    subprocess.run(["sh", "-c", steps.replace("/backups/parity.db", backup)], cwd=parity.folder, env=env, check=False)
    assert len(parity.json("commits")) == commits
    assert len(parity.json("commits", "--db", "parity.db.bak")) == 1
    assert [len(parity.json("commits", "--db", old)) for old in parity.folder.glob("replaced.*/parity.db")] == [2] * (
        2 - commits
    )
