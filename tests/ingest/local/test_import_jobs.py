"""`parity import`: shards, retries, verdicts, and importing again."""

import gzip
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
from driver import SKIP, case, junit, suite
from importing import FAILURE, LAYOUT, SKIPPED, load

from parity.demo.artifacts import zipped
from parity.queries.database import install_views


def test_retries_are_ordered_by_time_but_separate_reports_are_separate_jobs(parity):
    def tries(folder, name):
        return {
            f"{folder}/a.xml": junit(case(name, time="2"), timestamp="2026-01-01T01:00:00+00:00"),
            f"{folder}/b.xml": junit(case(name, FAILURE), timestamp="2026-01-01T02:00:00+02:00"),
        }

    load(parity, tries(f"{LAYOUT}/test_a", "test_retried") | tries("matrix", "test_twice"))
    assert parity.by_name("verdicts", "status, flaky, seconds") == {
        "test_retried": ("PASSED", 1, 2.0),
        "test_twice": ("FAILED", 0, 0.5),
    }


def test_shards_configs_and_re_runs_come_from_artifact_names(parity):
    def shard(name, *cases):
        return {name: zipped({f"{LAYOUT}/test_a/r.xml": junit(*cases)})}

    files = shard("test-reports-runattempt2-test-inductor-1-2-linux.rocm.gpu.mi350.dpx.1_100.zip", case("test_1"))
    files |= shard("test-inductor-1-2_99.zip", case("test_1", FAILURE), case("test_old"))
    assert "shard 2/2 is absent" in load(parity, files, status=3).stderr
    load(parity, shard("test-inductor-2-2_.zip", case("test_2")))
    assert parity.by_name("verdicts", "config, flaky, shard") == {
        "test_1": ("inductor", 1, "1/2"),
        "test_2": ("inductor", 0, "2/2"),
    }
    assert "two families" in load(parity, shard("test-inductor-3-3_7.zip", case("test_3")), status=1).stderr


def test_importing_again_replaces_only_the_configs_that_it_brings(parity):
    for config, name in (("default", "test_old"), ("inductor", "test_kept"), ("default", "test_new")):
        load(parity, {"r.xml": junit(case(name, file="distributed/test_a.py"))}, "--config", config, "--replace")
    assert parity.by_name("verdicts", "config") == {"test_new": "distributed", "test_kept": "inductor"}
    assert parity.by_name("results", "config") == {"test_new": "default", "test_kept": "inductor"}


def test_an_import_joins_a_stored_commit_and_never_replaces_ci(parity, world):
    sha = world.trunk(suite(), suite(a1=SKIP)).commit.sha
    parity.run("ingest", sha)
    report = parity.write("r.xml", junit(case("test_a1", file="test_a.py"), case("test_a2", SKIPPED, file="test_a.py")))
    assert "holds results from CI" in parity.run("import", report, "--sha", sha[:9], "--lane", "mi350", status=1).stderr
    parity.run("import", report, "--sha", sha[:9], "--lane", "desk")
    parity.run("ingest", sha)
    assert parity.by_name("gaps", lane="desk") == {"test_a2": "SKIPPED"}
    assert parity.by_name("gaps", lane="mi350") == {"test_a1": "SKIPPED"}
    assert parity.rows("select kind from commits") == [("branch",)]


@pytest.mark.parametrize("empty", [{"test-inductor-1-1_8.zip": zipped({})}, {"test-inductor-1-1_8/core": ""}])
def test_a_shard_that_holds_nothing_is_lost(parity, empty):
    done = load(parity, {f"test-default-1-1_7/{LAYOUT}/test_a/a.xml": junit(case("test_x")), **empty}, status=3)
    assert "inductor" in done.stderr
    assert "shard 1/1" in done.stderr


def test_a_skip_after_a_rerun_stays_a_skip_and_its_failure_is_listed(parity):
    load(parity, {f"{LAYOUT}/test_a/r.xml": junit(case("test_x", f'<rerun message="wrong sum"/>{SKIPPED}'))})
    assert parity.by_name("verdicts", "status, flaky, message") == {"test_x": ("SKIPPED", 0, "no")}
    assert parity.by_name("incidents", "kind, message") == {
        "test_x": ("failed_then_skipped", "failed, and its rerun was skipped: wrong sum")
    }


def test_shard_folders_need_no_job_id(parity):
    files = {
        f"test-reports-{config}-1-2/{LAYOUT}/test_a/r.xml": junit(case("test_x")) for config in ("default", "slow")
    }
    assert "shard 2/2 is absent" in load(parity, files, status=3).stderr
    assert parity.rows("select config from verdicts order by 1") == [("default",), ("slow",)]


def test_fail_on_red_passes_a_green_run(parity):
    load(parity, {"r.xml": junit(case("test_a"), case("test_b", SKIPPED))}, "--fail-on-red")


def test_every_duration_and_position_survives_storage(parity):
    times = ["0", "0.125", "0.126", "49.998", "49.999", "50", "55.296", "86400.001", "", "nan"] * 150
    load(
        parity,
        {
            f"{LAYOUT}/test_a/r.xml": junit(
                *(case(f"test_{n}", SKIPPED * (n % 7 == 0), f"Test{n % 3}", time) for n, time in enumerate(times))
            )
        },
    )
    right = {
        f"test_{n}": (f"Test{n % 3}", "PASSED" if n % 7 else "SKIPPED", float(time) if time[:1].isdigit() else None)
        for n, time in enumerate(times)
    }
    for view in ("results", "verdicts"):
        assert parity.by_name(view, "test_class, status, seconds") == right


TWO_FAMILIES = {f"test-default-1-{total}_{total}/r.xml": junit(case("test_1")) for total in (1, 2)}


def test_two_families_leave_no_database(parity):
    assert "two families" in load(parity, TWO_FAMILIES, status=1).stderr
    assert not parity.db.exists()


def test_two_families_in_an_archive_do_not_upgrade_an_older_database(parity):
    older = gzip.decompress((Path(__file__).parents[2] / "formats/2/database.sqlite.gz").read_bytes())
    parity.write("parity.db", older)
    assert "two families" in load(parity, {"all.zip": zipped(TWO_FAMILIES)}, status=1).stderr
    assert parity.db.read_bytes() == older


@pytest.mark.parametrize(
    ("files", "more"),
    [({"all.zip": zipped(TWO_FAMILIES)}, []), ({"r.xml": junit(case("test_1"))}, ["--branch", "main"])],
)
def test_a_first_import_that_is_refused_after_its_results_are_stored_leaves_nothing(parity, files, more):
    load(parity, files, *more, status=1)
    assert [path.name for path in parity.folder.iterdir()] == ["mine"]


def test_a_first_import_leaves_one_file_however_long_its_name(parity):
    load(parity, {"r.xml": junit(case("test_1"))}, "--db", name := f"{'測' * 79}.db")
    assert {path.name for path in parity.folder.iterdir()} == {"mine", name}


def test_a_database_that_is_a_link_to_itself_is_refused(parity):
    parity.db.symlink_to(parity.db)
    assert "Check --db" in load(parity, {"r.xml": junit(case("test_1"))}, status=1).stderr


def test_each_new_database_has_its_own_id_and_a_write_ahead_log(parity):
    ids = set()
    for _ in range(2):
        load(parity, {"r.xml": junit(case("test_1"))})
        assert parity.rows("select * from pragma_journal_mode, pragma_auto_vacuum") == [("wal", 2)]
        ids.update(parity.rows("select value from _settings where name = 'database_id'"))
        parity.db.unlink()
    assert len(ids) == 2


def test_the_log_of_a_deleted_database_is_not_applied_to_the_next(parity):
    load(parity, {"r.xml": junit(case("test_1"))})
    with closing(sqlite3.connect(parity.db, isolation_level=None)) as db:
        db.execute("update _tests set name = 'test_stale'")
        log = Path(f"{parity.db}-wal").read_bytes()
    parity.db.unlink()
    parity.write("parity.db-wal", log)
    load(parity, {"r.xml": junit(case("test_2"))})
    assert parity.rows("select test_name from results") == [("test_2",)]


def test_a_first_import_needs_no_hard_links(parity):
    with mock.patch.object(Path, "hardlink_to", side_effect=PermissionError) as linking:
        load(parity, {"r.xml": junit(case("test_1"), case("test_2", SKIPPED))})
    assert linking.called
    assert parity.by_name("results") == {"test_1": "PASSED", "test_2": "SKIPPED"}


def test_a_first_import_outlives_its_hidden_file(parity):
    """A process in another container cannot see that ours still runs, and takes the file for abandoned."""

    def after_removing(*arguments):
        (hidden,) = parity.folder.glob(".*draft")
        hidden.unlink()
        install_views(*arguments)

    with mock.patch("parity.ingest.local.draft.install_views", after_removing):
        load(parity, {"r.xml": junit(case("test_1"))})
    assert parity.by_name("results") == {"test_1": "PASSED"}


@pytest.mark.parametrize("is_first", [False, True])
def test_an_import_that_is_still_reading_holds_up_no_other(parity, is_first):
    if not is_first:
        load(parity, {"r.xml": junit(case("test_1"))})
    os.mkfifo(slow := parity.folder / "slow.xml")
    parity.write("first.xml", junit(case("test_2")))
    reading = parity.start("import", "first.xml", slow, "--sha", "slow", "--lane", "gpu")
    try:
        with slow.open("w") as pipe:
            parity.spawn("import", parity.write("other.xml", junit(case("test_4"))), "--sha", "other", "--lane", "gpu")
            pipe.write(junit(case("test_3")))
    finally:
        reading.communicate(timeout=60)
    stored = parity.rows("select sha, test_name from verdicts where sha != 'mine' order by 1, 2")
    assert stored == [("other", "test_4"), ("slow", "test_2"), ("slow", "test_3")]
    assert not list(parity.folder.glob(".*draft"))
