"""ClickHouse's rows and its `commit_diff`, held to SQLite's."""

from itertools import product

import pytest
from copies import assert_same_diffs, ingest
from driver import FAIL, SKIP, Case, Id, case, junit, suite

from parity.core.words import CHANGES, STATUSES
from parity.demo.world import CUDA, MI350, NAVI31


@pytest.mark.slow
def test_clickhouse_gives_the_demos_rows(demo, clickhouse):
    clickhouse.send(demo)
    clickhouse.assert_equals(demo)
    shas = [sha for (sha,) in demo.rows("select sha from commits")]
    assert demo.rows("select 1 from commits where not complete")
    assert assert_same_diffs(demo, clickhouse, list(product(shas, shas)))


@pytest.mark.slow
def test_clickhouse_removes_no_test_between_commits_with_no_file_in_common(parity, clickhouse):
    for label, files in {"old": ["nn.test_pad"], "new": ["test_pad"], "both": ["nn.test_pad", "test_pad"]}.items():
        for file in files:
            parity.write(f"{label}/python-pytest/{file}/0.xml", junit(case("test_a")))
        parity.run("import", label, "--sha", label, "--lane", "mine")
    clickhouse.send(parity)
    assert_same_diffs(parity, clickhouse, list(product(("old", "new", "both"), repeat=2)))
    changes = "select change from commit_diff where sha_a = '{}' and sha_b = 'new'"
    assert clickhouse.query(changes.format("old")) == [("unknown",)] * 2
    assert clickhouse.query(changes.format("both")) == [("removed",)]


@pytest.mark.slow
def test_clickhouse_takes_a_deselected_test_for_skipped(parity, clickhouse):
    names = ("test_kept", "test_Snap", "test_snapshot", "test_both", "test_by_id", "test_gone")
    options = "-k 'not SNAP and not (test_a and both)' --deselect test_a.py::TestA::test_by"
    log = f"+ python test/run_test.py --exclude test_snap_file {options}\n"
    log += "Running test_a 1/1 ... [2026-01-01 00:00:00]\ntest_a 1/1 was successful\n"
    for label, files in {"all": {"test_a": names, "test_snap_file": names[:1]}, "few": {"test_a": names[:1]}}.items():
        for file, own in files.items():
            parity.write(f"{label}/python-pytest/{file}/0.xml", junit(*(case(name, classname="TestA") for name in own)))
    parity.write("few/job.log", log)
    for label in ("all", "few"):
        parity.run("import", label, "--sha", label, "--lane", "mine")
    clickhouse.send(parity)
    assert_same_diffs(parity, clickhouse, [("all", "few"), ("few", "all")])
    sql = "select test_name, change, message_b from commit_diff where sha_a = 'all' and sha_b = 'few'"
    assert sorted(clickhouse.query(sql)) == [
        ("test_Snap", "newly_skipped", 'deselected by -k "not SNAP"'),
        ("test_both", "newly_skipped", 'deselected by -k "not (test_a and both)"'),
        ("test_by_id", "newly_skipped", "deselected by --deselect test_a.py::TestA::test_by"),
        ("test_gone", "removed", None),
        ("test_kept", "removed", None),
        ("test_snapshot", "newly_skipped", 'deselected by -k "not SNAP"'),
    ]


@pytest.mark.slow
def test_clickhouse_diffs_follow_every_rule_of_absence(parity, other, world, clickhouse):
    """The last commits come from a second machine, which has never seen some of the first's files."""
    states = [*STATUSES, None]
    moved, spawn = (
        Id("default", "distributed.test_m", "TestM", "test_m"),
        Id("distributed", "distributed.test_d", "Test4", "test_4"),
    )
    before, after = (
        suite()
        | {
            Id("default", "test_p", "TestP", f"test_{n}"): Case(pair[side], "why")
            for n, pair in enumerate(product(states, states))
            if pair[side]
        }
        for side in (0, 1)
    )
    extra = {Id("default", "test_a", "TestOther", "test_o"): Case(), moved: Case()}
    runs = [world.trunk(suite(), before | extra), world.trunk(suite(), after)]
    for run, cases in zip(runs, (before, suite(a1=FAIL, b1=None)), strict=True):
        world.add_build(world.run(run.commit, "navi", "schedule"), NAVI31, cases)
    runs.append(four := world.trunk(suite(), suite(d1=SKIP)))
    on_four = {
        test._replace(config="distributed_4gpu"): Case(status)
        for test, status in ((spawn, "PASSED"), (spawn._replace(cls="TestIt", name="test_d1"), "FAILED"))
    }
    world.add_build(world.run(four.commit, "periodic", "schedule"), MI350.only(distributed_4gpu=1), on_four)
    runs.append(short_of_gpus := world.trunk(suite(), suite() | {moved: SKIP}))
    short_of_gpus.job(MI350, "distributed").cancel()
    runs.append(world.trunk(suite(), suite(a2=FAIL._replace(crashes=True), b1=None)))
    runs.append(short := world.run(world.commit()))
    world.add_build(short, CUDA.only(default=2), suite())
    runs.append(world.trunk(suite(), suite(a1=None), world.commit(pr=7)))
    runs.append(red := world.trunk(suite(), suite(a1=None)))
    red.job(MI350, "default", 1).conclusion = "failure"
    runs.append(world.trunk(suite(), suite() | {Id("default", "inductor.test_i", "TestIt", "test_i1"): Case()}))
    ingest(parity, *runs, status=3)
    for label, code in (("fine", 0), ("hung", 124)):
        parity.write(f"{label}/status_sub_test_t.rc", str(code))
        parity.write(f"{label}/other.xml", junit(case("test_other")))
    parity.write(
        "fine/junit_report_sub_test_t.rank0.xml", junit(case("test_t", classname="tests.unit_tests.sub.test_t.TestT"))
    )
    for machine, label in ((other, "hung"), (parity, "hung"), (parity, "fine")):
        machine.run("import", parity.folder / label, "--sha", label, "--lane", "box", status=(0, 3))
    ingest(other, *runs[4:], status=3)
    shas = [run.commit.sha for run in runs]
    clickhouse.send(parity, *shas[:4], "fine")
    clickhouse.send(other)
    clickhouse.assert_equals(parity, ["parity", "parity_summary"])
    rows = assert_same_diffs(parity, clickhouse, list(product([*shas, "fine", "hung"], repeat=2)))
    assert {row[9] for row in rows} == set(CHANGES) - {"renamed"}
    seen = {(row[0], row[1], row[6], *row[7:10]) for row in rows}
    assert (shas[1], shas[2], "test_4", "UNKNOWN", "PASSED", "unknown") in seen
    assert (shas[0], shas[3], "test_m", "PASSED", "UNKNOWN", "unknown") in seen
    assert (shas[0], shas[6], "test_o", "PASSED", "UNKNOWN", "unknown") in seen
    assert (shas[0], shas[6], "test_a1", "PASSED", "MISSED", "removed") in seen
    assert (shas[0], shas[7], "test_a1", "PASSED", "MISSED", "removed") in seen
    assert (shas[0], shas[7], "test_0", "PASSED", "UNKNOWN", "unknown") in seen
    for moved_on in (shas[2], shas[1]):  # a green commit and a red one
        assert not [row for row in seen if row[:3] == (shas[8], moved_on, "test_i1")]
    assert ("fine", "hung", "test_t", "PASSED", "UNKNOWN", "unknown") in seen
