"""What is packed comes back the same through the views and in bulk, and commits that churn stay small."""

import gzip
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from driver import FAIL, PASS, SKIP, Id, case, junit, suite

from parity.demo.artifacts import Case
from parity.demo.world import CUDA, MI350
from parity.ingest.database import writing
from parity.ingest.parse.records import Outcome
from parity.ingest.store import repacking
from parity.ingest.store.lists import Lists
from parity.queries import catalog
from parity.queries.staging import bulk

FORMATS = Path(__file__).parents[2] / "formats"
RESULTS = (
    "lane job_id variant counted config test_file test_class rank source_file",
    "test_name status seconds message detail",
)
VERDICTS = (
    "config test_file test_class",
    "test_name status flaky seconds message detail job_id shard compared_status four_gpu",
)
TIMES = {"0": 0, "0.125": 0.125, "0.126": 0.126, "49.998": 49.998, "49.999": 49.999, "50": 50, "99.999": 99.999}
TIMES |= {"86400.001": 86400.001, "1e9": None, "": None}


def rows_of(groups, columns):
    once, each = (names.split() for names in columns)
    return [
        (*(getattr(group, name) for name in once), *row)
        for group in groups
        for row in zip(*(getattr(group, name) for name in each), strict=True)
    ]


def assert_bulk_equals_the_views(parity, commits="select sha from commits"):
    def same(groups, columns, source, *where):
        expected = parity.rows(f"select {', '.join(' '.join(columns).split())} from {source}", *where)
        assert sorted(rows_of(groups, columns), key=repr) == sorted(expected, key=repr)

    with closing(sqlite3.connect(parity.db)) as db:
        for (sha,) in parity.rows(commits):
            same(bulk.results(db, sha), RESULTS, "results where sha = ?", sha)
        for side in parity.rows(f"select sha, lane from lanes where sha in ({commits})"):
            same(bulk.verdicts(db, *side), VERDICTS, "_verdict_rows where sha = ? and lane = ?", *side)


@pytest.mark.parametrize("seed", range(3))
def test_any_reports_come_back_whole_and_the_last_try_decides(parity, seed):
    """Tests in any order, with retries, and with more reports and more messages than a byte can count."""
    dice = random.Random(seed)
    tests = [(f"Test{dice.choice('AB')}", f"test_{number}é") for number in range(700)]
    for label in ("one", "two"):
        results, verdicts = [], {}
        reports = [dice.choices(tests, k=size) for size in (900, 300, 2)] + [
            [test] for test in tests[: 600 * (seed == 0)]
        ]
        for number, chosen in enumerate(reports):
            cases = []
            for test in chosen:
                time, message = dice.choice(list(TIMES)), dice.choice([None, "same", f"at {dice.random()}"])
                cases.append(case(test[1], f'<skipped message="{message}"/>' if message else "", test[0], time))
                verdicts[test] = (*test, "SKIPPED" if message else "PASSED", message, TIMES[time])
                results.append(verdicts[test])
            stamp = f"2026-01-01T00:00:00.{number:06}"
            parity.write(f"{label}/python-pytest/test_x/{number}.xml", junit(*cases, timestamp=stamp))
        parity.run("import", label, "--sha", label, "--lane", "gpu")
        for view, expected in (("results", results), ("verdicts", verdicts.values())):
            found = parity.rows(
                f"select test_class, test_name, status, message, seconds from {view} where sha = ?", label
            )
            assert sorted(found, key=hash) == sorted(expected, key=hash)
    assert_bulk_equals_the_views(parity)


def test_the_demo_reads_the_same_in_bulk(demo):
    crashed = "select sha from alerts where not in_report limit 1"
    assert demo.rows(crashed)
    assert_bulk_equals_the_views(demo, crashed)


def test_a_verdict_that_only_a_log_gives_has_its_job_and_no_time(parity, world):
    cases = {Id("default", "test_a", "TestIt", name): PASS for name in ("test_1", "test_2", "test_3")}
    crashed = dict.fromkeys(list(cases)[:1], FAIL._replace(crashes=True))
    run = world.run(world.commit())
    world.add_build(run, CUDA.only(default=1), cases)
    world.add_build(run, MI350.only(default=1), cases | crashed)
    parity.run("ingest", run.commit.sha, "--config", "default", status=3)
    job = run.job(MI350, "default").id
    assert parity.by_name("verdicts", "status, seconds, job_id", lane="mi350") == {
        "test_1": ("FAILED", None, job),
        "test_2": ("PASSED", 0.25, job),
        "test_3": ("PASSED", 0.25, job),
    }
    assert_bulk_equals_the_views(parity)


def test_an_absent_test_does_not_take_the_message_that_it_usually_has(parity, world):
    before, after = (world.trunk(suite(), suite(a1=each)).commit.sha for each in (SKIP, None))
    parity.run("ingest", before, after)
    pair = f"(sha_a, lane_a, sha_b, lane_b) = ('{before}', 'mi350', '{after}', 'mi350')"
    assert parity.rows(f"select status_b, message_a, message_b from lane_diff where {pair}") == [
        ("MISSED", SKIP.message, None)
    ]


def test_new_slices_flakes_and_addresses_cost_a_few_bytes_a_result(parity, world):
    dice = random.Random(0)
    tests = [Id("default", "test_ops", "TestOps", f"test_{number}") for number in range(6000)]
    sizes = []
    for world.slice_size in (1500, 1200, 1000):
        cases = {test: SKIP if number % 4 == 0 else PASS for number, test in enumerate(tests)}
        cases |= {test: Case("SKIPPED", f"no f at {dice.getrandbits(48):#014x}") for test in tests[::200]}
        cases |= dict.fromkeys(dice.sample(tests, 6), Case(flaky=True))
        run = world.run(world.commit())
        for build in (CUDA, MI350):
            world.add_build(
                run, build.only(default=2), {test: own._replace(seconds=0.01) for test, own in cases.items()}
            )
        parity.run("ingest", run.commit.sha, "--config", "default")
        ((packed,),) = parity.rows(
            """
            select (select sum(length(codes)) from _lists) + (select sum(length(chunks) + coalesce(length(chunk_of), 0)) from _layouts)
                + (select total(length(exceptions)) + sum(length(cast(low as blob))) from _chunks)
                + (select sum(length(outcomes)) from _usuals)
            """
        )
        sizes.append(packed)
    assert (sizes[-1] - sizes[0]) / (2 * 2 * len(tests)) < 3.5


@pytest.mark.parametrize("seed", range(3))
def test_results_come_back_whole_as_outcomes_come_and_go_and_others_are_removed(parity, seed):
    """Each import starts from the last one's usual outcomes, which must outlive it."""
    dice = random.Random(seed)
    bodies = {
        "": ("PASSED", None),
        '<skipped message="slow"/>': ("SKIPPED", "slow"),
        '<failure message="bad at 0x7f0011223344"/>': ("FAILED", "bad at 0x7f0011223344"),
        '<rerun message="once"/>': ("PASSED", None),
    }
    tests, expected = dict.fromkeys((f"test_{number}" for number in range(400)), ""), {}
    for label in "abcdef":
        for name in dice.sample(sorted(tests), dice.choice([0, 3, 300])):
            message = dice.choice(["f at 0x{:012x}>", "no /tmp/tmp{:012x}/é"]).format(
                dice.getrandbits(dice.choice([1, 48]))
            )
            bodies[with_address := f'<skipped message="{message}"/>'] = ("SKIPPED", message)
            tests[name] = dice.choice([*list(bodies)[:4], with_address])
        names, slices = dice.sample(sorted(tests), 350), dice.randint(1, 5)
        expected[label] = []
        for number in range(slices):
            path = f"{label}/python-pytest/test_x/x-{number:0{dice.choice([1, 2, 16])}x}.xml"
            parity.write(path, junit(*(case(name, tests[name]) for name in names[number::slices])))
            expected[label] += [(name, *bodies[tests[name]], path) for name in names[number::slices]]
        parity.run("import", label, "--sha", label, "--lane", "gpu", status=(0, 3))
        if label in "ce":
            gone = dice.choice(sorted(expected))
            parity.run("prune", "--import", f"{gone}@gpu", "--yes")
            del expected[gone]
    for label, rows in expected.items():
        found = parity.rows("select test_name, status, message, source_file from results where sha = ?", label)
        assert sorted(found) == sorted(rows)
        found = parity.rows("select test_name, status, message from verdicts where sha = ?", label)
        assert sorted(found) == sorted(row[:3] for row in rows)
    assert_bulk_equals_the_views(parity)


@pytest.mark.parametrize("version", [1, 2])
def test_an_upgrade_that_is_interrupted_between_commits_resumes(parity, monkeypatch, version):
    parity.write("parity.db", gzip.decompress((FORMATS / str(version) / "database.sqlite.gz").read_bytes()))
    before = {view: sorted(parity.rows(f"select * from {view}"), key=repr) for view in ("results", "verdicts")}
    repack_commit, calls = repacking._repack_commit, []

    def interrupted(db, sha, of_version):
        repack_commit(db, sha, of_version)
        calls.append(sha)
        if len(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(repacking, "_repack_commit", interrupted)
    parity.run("commits", status=130)
    assert (
        parity.rows(f"select count(*) > 0 from _chunks union all select count(*) > 0 from _format_{version}_chunks")
        == [(1,)] * 2
    )
    parity.run("commits")
    for view, rows in before.items():
        found = [row[: len(rows[0])] for row in parity.rows(f"select * from {view}")]
        assert sorted(found, key=repr) == rows
    assert parity.rows("select id from _lists where checksum < 0") == []
    assert (
        parity.rows(
            "select name from sqlite_master where name in ('_format_1_chunks', '_format_1_lists', '_format_2_chunks')"
        )
        == []
    )
    assert_bulk_equals_the_views(parity)


@pytest.mark.parametrize("classes", [3, 300])
def test_a_report_whose_classes_take_turns_reads_the_same_when_its_layout_is_known(parity, classes):
    tests = [(f"Test{number % classes}", f"test_{number}", number / 1000) for number in range(2 * classes)]
    report = parity.write(
        "r.xml", junit(*(case(name, "", cls, str(time), file="test_a.py") for cls, name, time in tests))
    )
    for label in ("first", "again"):
        parity.run("import", report, "--sha", label, "--lane", "gpu")
        assert (
            parity.rows("select test_class, test_name, seconds from results where sha = ? order by 3", label) == tests
        )


def test_ids_that_a_prune_deleted_are_not_carried_into_the_next_transaction(parity):
    outcome = Outcome("SKIPPED", "only for a moment")
    with writing(parity.db) as db, writing(parity.db) as other:
        lists = Lists(db)
        lists.outcome_id(outcome)
        assert lists.carried_over() is lists
        catalog.run_script(other, "collect_garbage")
        stored = lists.carried_over().outcome_id(outcome)
    assert parity.rows("select message from _outcomes where id = ?", stored) == [(outcome.message,)]
