"""The `untested` view, and `parity gaps --untested`."""

import random

from driver import PASS, SKIP, Id, suite

from parity.demo.artifacts import Case
from parity.demo.world import MI300, MI350
from parity.ingest.database import reading
from parity.queries.staging.bulk_skips import count_skipped_everywhere, skipped_everywhere

XFAIL = Case("XFAILED", "known to differ")
CPU_ONLY = Case("SKIPPED", "Only runs on cpu")


def test_listing_and_grouping(parity, world):
    in_inductor = {Id("inductor", "test_a", "TestIt", "test_a2"): PASS}
    excluded = {Id("default", "test_jit_cuda_fuser", "TestIt", "test_x"): SKIP}
    cuda = suite(a2=CPU_ONLY, b1=CPU_ONLY, b2=XFAIL, d1=SKIP) | in_inductor | excluded
    world.trunk(cuda, suite(a1=XFAIL, a2=SKIP, b1=None, b2=XFAIL, b3=SKIP) | in_inductor | excluded)
    parity.run("ingest")
    columns = ("test_name", "lane", "kind", "message", "ran_in_config")
    assert [tuple(map(row.get, columns)) for row in parity.json("gaps", "--untested")] == [
        ("test_a1", "mi350", "xfailed", "known to differ", None),
        ("test_a2", None, "skipped_everywhere", "Only runs on cpu", "inductor"),
        ("test_b1", None, "skipped_everywhere", "Only runs on cpu", None),
        ("test_b3", None, "skipped_everywhere", SKIP.message, None),
    ]
    groups = parity.json("gaps", "--kind", "skipped_everywhere", "--by", "file")
    assert [(group["test_file"], group["tests"]) for group in groups] == [("test_b", 2), ("test_a", 1)]
    assert "1 xfailed on mi350, 3 skipped everywhere" in parity.run("gaps", "--untested", "--by", "message").stdout
    assert "only: test_a, test_b" in parity.run("gaps", "--untested", "--file", "test_c").stderr
    assert "is for gaps" in parity.run("gaps", "--untested", "--reason", "FP8", status=1).stderr


def test_the_view_and_the_quick_count_follow_the_definition_on_random_lanes(parity, world):
    dice = random.Random(7)
    files = {"test_a": "default", "test_b": "default", "inductor.test_i": "inductor"}
    tests = [Id(config, file, f"Test{n % 25}", f"test_{n}") for file, config in files.items() for n in range(100)]
    expected = {}
    for lost in (False, True):
        lanes = {
            lane: suite()
            | {test: case for test in tests if (case := dice.choice([SKIP] * 5 + [None, None, PASS, XFAIL]))}
            for lane in ("cuda", "mi350", "mi300")
        }
        for lane in ("mi350", "mi300"):  # some classes are the same on every lane
            lanes[lane] = {t: c for t, c in lanes[lane].items() if t.cls != "Test0"}
            lanes[lane] |= {t: c for t, c in lanes["cuda"].items() if t.cls == "Test0"}
        run = world.trunk(lanes["cuda"], lanes["mi350"])
        world.add_build(run, MI300, lanes["mi300"])
        if lost:
            run.job(MI350, "inductor").lose_reports()
        known = [test for test in tests if not (lost and test.config == "inductor")]
        rows = {(*t, None) for t in known if {own.get(t) for own in lanes.values()} - {None} == {SKIP}}
        rows |= {
            (*t, lane)
            for lane, own in lanes.items()
            for t in (known if lane == "mi350" else tests)
            if (own.get(t), lanes["cuda"].get(t)) == (XFAIL, PASS)
        }
        expected[run.commit.sha] = rows
    parity.run("ingest", *expected, status=3)
    for sha, rows in expected.items():
        found = parity.rows("select config, test_file, test_class, test_name, lane from untested where sha = ?", sha)
        assert len(found) == len(rows) and set(found) == rows
        with reading(parity.db) as db:
            sql = "select * from untested where sha = ? and lane is null order by 2, 3, 4, 5"
            assert [tuple(row.values()) for row in skipped_everywhere(db, sha)] == parity.rows(sql, sha)
            assert count_skipped_everywhere(db, sha) == sum(row[-1] is None for row in rows)
    assert "mi350" in parity.run("gaps", sha, "--untested", "--lane", "mi300", status=3).stderr
