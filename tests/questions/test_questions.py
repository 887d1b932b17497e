"""history, why, tests, fixes, unskip, flaky and slow."""

import shlex
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from driver import FAIL, PASS, SKIP, Id, case, junit, suite

import parity as api
from parity.demo.artifacts import Case
from parity.demo.world import MI300, MI350, PREVIEW
from parity.queries import catalog

FLAKY = Case(flaky=True)
DISABLED = Case(
    "SKIPPED", "Test is disabled because an issue exists disabling it: https://github.com/o/r/issues/7 for rocm"
)


def ingest_all(parity, world, status=0):
    shas = [commit.sha for commit in world.commits]
    parity.run("ingest", *shas, status=status)
    return shas


def picked(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def test_history_shows_changes_and_lost_evidence_breaks_no_run(parity, world):
    runs = [world.trunk(suite(), suite(a1=own)) for own in (FLAKY, PASS, SKIP, SKIP, SKIP, None)]
    runs[3].job(MI350, "default", 1).cancel()
    shas = ingest_all(parity, world, status=3)

    found = parity.json("history", "a1")
    assert picked(found, "lane", "status", "first_sha", "last_sha", "commits", "unknown", "flaky") == [
        ("mi350", "PASSED", shas[0], shas[1], 2, 0, 1),
        ("mi350", "SKIPPED", shas[2], shas[4], 2, 1, 0),
        ("mi350", "MISSED", shas[5], shas[5], 1, 0, 0),
        ("cuda", "PASSED", shas[0], shas[5], 6, 0, 0),
    ]
    recent = parity.json("history", "a1", "--all", "--last", 3, "--lane", "mi350")
    assert picked(recent, "status", "cause") == [
        ("UNKNOWN", "lost_shard"),
        ("SKIPPED", None),
        ("MISSED", "test_not_generated"),
    ]
    assert "its class ran, without this test" in parity.run("history", "a1").stdout
    assert "no result" in parity.run("history", "a1", "--branch", "release", status=1).stderr

    gap = parity.json("why", "test_a1", shas[5], "--lane", "mi350")[0]
    assert (gap["is_gap"], gap["since_sha"], gap["last_passed_sha"]) == (1, shas[2], shas[1])
    assert gap["compare_url"] == f"https://github.com/pytorch/pytorch/compare/{shas[1]}...{shas[2]}"
    text = parity.run("why", "test_a1").stdout
    assert gap["compare_url"] in text and f"a gap since: {shas[2][:9]}" in text


def test_why_says_at_least_since_when_the_gap_is_as_old_as_the_evidence(parity, world):
    for _ in range(2):
        world.trunk(suite(), suite(a1=SKIP))
    shas = ingest_all(parity, world)
    parity.run("triage", "set", "test_a1", "--state", "blocked", "--ticket", "T-7")
    text = parity.run("why", "test_a1").stdout
    assert f"a gap at least since: {shas[0][:9]}" in text and "state: blocked" in text and "ticket: T-7" in text


def test_history_shows_prs_and_imports_apart_from_the_branch(parity, world):
    world.trunk(suite(), suite(a1=SKIP))
    for number, own in ((7, PASS), (8, FAIL)):
        world.trunk(suite(a9=PASS), suite(a1=own, a9=PASS), world.commit(pr=number))
        parity.run("ingest", "--pr", number)
    report = junit(case("test_a1", classname="test_a.TestIt"))
    parity.run("import", parity.write("box.xml", report), "--sha", "desk", "--lane", "mi350")

    assert picked(parity.json("history", "test_a1", "--lane", "mi350"), "kind", "status") == [("branch", "SKIPPED")]
    others = parity.json("history", "test_a1", "--lane", "mi350", "--branch", "(none)")
    assert picked(others, "kind", "pr", "status") == [
        ("import", None, "PASSED"),
        ("pr", 7, "PASSED"),
        ("pr", 8, "FAILED"),
    ]
    assert "PR 8" in parity.run("history", "test_a1").stdout
    assert {row["pr"] for row in parity.json("history", "test_a9")} == {7, 8}  # which main never had


def test_history_says_what_pruning_hides(parity, world):
    world.clock = datetime(2024, 1, 2, tzinfo=UTC)
    for hours, own in ((1, SKIP), (24 * 7, PASS), (1, PASS), (1, SKIP)):  # each week's last commit is kept
        world.trunk(suite(), suite(a1=own), world.commit(hours=hours))
    shas = ingest_all(parity, world)
    parity.run("prune", "--older-than", "30d", "--yes")
    found = parity.json("history", "a1", "--lane", "mi350")
    assert picked(found, "status", "first_sha", "last_sha", "commits", "unknown", "cause") == [
        ("SKIPPED", shas[0], shas[0], 1, 0, None),
        ("UNKNOWN", shas[1], shas[2], 0, 2, "pruned"),
        ("SKIPPED", shas[3], shas[3], 1, 0, None),
    ]
    assert "2 pruned commits" in parity.run("history", "a1").stderr


def test_why_says_when_a_pass_was_flaky(parity, world):
    run = world.trunk(suite(), suite(a1=FLAKY))
    ingest_all(parity, world)
    text = parity.run("why", "test_a1").stdout
    assert text.count("flaky: it failed first") == 1
    assert f"/job/{run.job(MI350, 'default').id}" in text
    assert "flaky" not in parity.run("why", "test_a2").stdout


def test_flakes_are_counted_over_imports_and_by_config(parity):
    flake = '<rerun message="AssertionError"/>'
    for label, bodies in (("one", (flake, flake)), ("two", ("", flake)), ("three", ("", "<failure/>"))):
        for config, body in zip(("default", "inductor"), bodies, strict=True):
            report = parity.write(f"{label}-{config}.xml", junit(case("test_x", body)))
            parity.run("import", report, "--sha", label, "--lane", "box", "--config", config)
    found = parity.json("flaky")
    assert picked(found, "config", "flakes", "failures", "runs") == [("inductor", 2, 1, 3), ("default", 1, 0, 3)]
    assert picked(parity.json("flaky", "--config", "Default"), "last_flaked_sha") == [("one",)]
    assert "The configs are: default, inductor" in parity.run("flaky", "--config", "indcutor", status=1).stderr


def test_a_table_shows_each_lanes_flakiest_tests(parity, world):
    once = {f"a{number}": FLAKY for number in range(10, 40)}
    for own in (once | {"b1": FLAKY}, dict.fromkeys(once, PASS) | {"b1": FLAKY}):
        world.trunk(suite(b2=FLAKY), suite(**own))
    ingest_all(parity, world)
    every = parity.json("flaky")
    assert len(every) == 32
    assert [(row["lane"], row["flakes"]) for row in every[:3]] == [("mi350", 2), ("cuda", 2), ("mi350", 1)]
    assert api.connect(parity.db).flaky(top=2) == every[:3]
    said = parity.run("flaky")
    assert said.stdout.count("test_a::") == 19 and "only the 20 flakiest" in said.stderr


def test_numbers_too_large_for_sqlite_are_refused(demo):
    huge = "9" * 21
    for words in (("diff", "--pr", huge), ("history", "abs", "--last", huge), ("flaky", "--last", huge)):
        demo.run(*words, status=(1, 2))
    for name in (huge, f"pr/{huge}", f"latest~{huge}d"):
        demo.run("gaps", name, status=1)


def test_imports_have_a_history_too(parity):
    for label, body in (("one", ""), ("two", "<skipped/>")):
        parity.run("import", parity.write(f"{label}.xml", junit(case("test_x", body))), "--sha", label, "--lane", "box")
    assert picked(parity.json("history", "test_x"), "first_sha", "status") == [("one", "PASSED"), ("two", "SKIPPED")]
    assert "compared with cuda" in parity.run("fixes", "two", status=1).stderr


def test_why_gives_each_absence_its_cause(parity, world):
    only_cuda = {
        Id("default", "test_a", "TestOther", "test_no_class"): PASS,
        Id("default", "test_z", "TestIt", "test_no_file"): PASS,
        Id("default", "test_a", "TestIt", "test_moved"): PASS,
    }
    own = suite(a2=None) | {Id("inductor", "test_a", "TestIt", "test_moved"): PASS}
    runs = [world.trunk(suite() | only_cuda, own) for _ in range(2)]
    runs[1].job(MI350, "default", 1).lose_log()
    world.trunk(suite(), suite(a3=Case(crashes=True)))
    whole, logless, crashed = ingest_all(parity, world, status=3)

    def standing(name, sha, status=0):
        row = parity.json("why", name, sha, "--lane", "mi350", "--config", "default", status=status)[0]
        return row["status"], row["cause"], row["is_gap"]

    assert standing("test_a2", whole) == ("MISSED", "test_not_generated", 1)
    assert standing("test_no_class", whole) == ("MISSED", "class_not_generated", 1)
    assert standing("test_no_file", whole) == ("MISSED", "file_not_run", 1)
    assert standing("test_moved", whole) == ("MISSED", "other_config", 1)
    assert standing("test_a2", logless) == ("MISSED", "no_log", 1)
    assert standing("test_a2", crashed, status=3) == ("UNKNOWN", "crash", 0)


def test_fixes_are_ranked_by_tests_and_priced(parity, world):
    names = ["test_out_abs_cuda_float32", "test_out_abs_cuda_int8", "test_out_warning_fft_rfft_cuda_int8", "test_plain"]
    tests = [Id("default", "test_ops", "TestCommonCUDA", name) for name in names]
    skips = [Case("SKIPPED", f"Need at least {count} devices") for count in (3, 4, 8)]
    world.trunk(suite() | dict.fromkeys(tests, Case(seconds=30)), suite() | dict(zip(tests, skips, strict=False)))
    ingest_all(parity, world)
    assert picked(parity.json("fixes"), "label", "tests", "agree_points", "gpu_minutes") == [
        ("Need at least … devices", 3, 25.0, 1.5),
        ("(did not run: test not generated)", 1, pytest.approx(100 / 12), 0.5),
    ]
    for by, groups in {
        "template": [("out", 2), ("out_warning", 1), ("plain", 1)],
        "operator": [("abs", 2), ("fft_rfft", 1)],
        "dtype": [("int8", 2), ("float32", 1)],
        "file": [("test_ops", 4)],
    }.items():
        assert picked(parity.json("fixes", "--by", by), "label", "tests") == groups
    assert parity.json("fixes", "--config", "inductor") == []
    assert "Its configs are" in parity.run("fixes", "--config", "indcutor", status=1).stderr


def test_unskip_uses_each_lanes_newest_evidence_up_to_the_commit(parity, world):
    skipped = {"a1": SKIP, "a2": SKIP, "b1": SKIP, "i1": SKIP}
    older, newer = (world.trunk(suite(), suite(**skipped)) for _ in range(2))
    world.add_build(older, MI300, suite(i1=SKIP))
    world.add_build(older, PREVIEW, suite(a1=FAIL, a2=SKIP, b1=SKIP, i1=SKIP))
    world.add_build(newer, MI300, suite(a2=SKIP, i1=SKIP))
    newer.job(MI300, "default", 2).cancel()  # so b1 is known only from the older commit
    world.trunk(suite(), suite(**skipped, b2=SKIP))  # b2's passes are from before its skip
    world.add_build(world.trunk(suite(), suite(**skipped)), MI300, suite())
    shas = ingest_all(parity, world, status=3)
    assert picked(parity.json("unskip", shas[2]), "test_name", "evidence", "fails_on") == [
        ("test_b1", f"mi300 at {shas[0][:9]}", None),
        ("test_a1", f"mi300 at {shas[1][:9]}", "preview"),
    ]


def test_unskip_needs_every_rerun_to_pass(parity, world):
    own = suite(a1=DISABLED, a2=DISABLED, b1=DISABLED)
    first = world.trunk(suite(b1=DISABLED), own)
    nightly = world.run(first.commit, "trunk", "schedule")
    for again in (suite(), suite(a2=FAIL)):
        world.add_build(nightly, MI350.only(default=1), again, "rerun_disabled_tests")
    world.trunk(suite(b1=DISABLED), own)
    shas = ingest_all(parity, world)
    evidence = f"rerun_disabled_tests (2 of 2) at {shas[0][:9]}"
    assert picked(parity.json("unskip"), "test_name", "is_gap", "evidence", "issue_url") == [
        ("test_a1", 1, evidence, "https://github.com/o/r/issues/7"),
        ("test_b1", 0, evidence, None),
    ]


def test_unskip_commands_keep_names_as_text(parity, world):
    name = 'test_x[it\'s $(touch made); `id` "q"]'
    tests = [Id("inductor", "test_ops", "TestIt", name), Id("default", "nn.test_conv", "TestIt", "test_y")]
    run = world.trunk(suite() | dict.fromkeys(tests, PASS), suite() | dict.fromkeys(tests, SKIP))
    world.add_build(run, MI300, suite() | dict.fromkeys(tests, PASS))
    ingest_all(parity, world)
    rocm, pytest_ = "PYTORCH_TEST_WITH_ROCM=1", ["python", "-m", "pytest"]
    assert list(map(shlex.split, parity.run("unskip", "--commands").stdout.splitlines())) == [
        [rocm, *pytest_, "test/nn/test_conv.py::TestIt::test_y"],
        [rocm, "PYTORCH_TEST_WITH_INDUCTOR=1", *pytest_, f"test/test_ops.py::TestIt::{name}"],
    ]


def test_flake_rates_count_only_commits_that_ran_the_test(parity, world):
    for a1, b1 in ((PASS, FLAKY), (SKIP, PASS), (FAIL, PASS), (FLAKY, PASS), (PASS, PASS), (FLAKY, PASS)):
        world.trunk(suite(), suite(a1=a1, b1=b1))
    shas = ingest_all(parity, world)
    columns = ("test_name", "flakes", "failures", "runs", "flake_pct", "older_flake_pct", "last_flaked_sha")
    assert picked(parity.json("flaky"), *columns) == [
        ("test_a1", 2, 1, 5, 40.0, 0.0, shas[5]),
        ("test_b1", 1, 0, 6, pytest.approx(100 / 6), pytest.approx(100 / 3), shas[0]),
    ]
    assert picked(parity.json("flaky", shas[4], "--last", 2), "test_name", "flake_pct") == [("test_a1", 50.0)]
    assert parity.json("flaky", "--lane", "cuda") == []
    assert "no stored commit has a lane" in parity.run("flaky", "--lane", "mi999", status=1).stderr


def test_slow_files_against_cuda_and_an_earlier_commit(parity, world):
    def timed(a, b):
        return suite(a1=Case(seconds=a), a2=Case(seconds=a), b1=Case(seconds=b), b2=Case(seconds=b))

    world.trunk(timed(10, 10), timed(40, 10))
    world.trunk(timed(10, 30), timed(40, 30))
    world.trunk(timed(10, 30) | suite(a1=None, a2=None, a3=Case(crashes=True), a4=Case(seconds=1)), timed(40, 1))
    shas = ingest_all(parity, world, status=3)
    columns = ("lane", "test_file", "seconds", "base_seconds", "ratio")
    assert picked(parity.json("slow", shas[1]), *columns) == [("mi350", "test_a", 80, 20, 4)]
    assert picked(parity.json("slow", shas[1], "--since", shas[0], "--lane", "mi350"), *columns) == [
        ("mi350", "test_b", 60, 20, 3)
    ]
    assert parity.json("slow", shas[1], "--ratio", 5) == parity.json("slow", shas[1], "--seconds", 61) == []
    slowest = parity.json("slow", shas[1], "--slowest", "--lane", "mi350", "--config", "default")
    assert picked(slowest, "test_file", "seconds", "cuda_seconds") == [("test_a", 80, 20), ("test_b", 60, 60)]
    assert [row["share_pct"] for row in slowest] == pytest.approx([100 * 80 / 140, 100 * 60 / 140])
    assert parity.json("slow", shas[2], status=3) == []  # CUDA only looks quick, as it crashed


def test_a_pruned_commit_is_refused_and_not_shown_as_empty(parity, world):
    world.clock = datetime(2024, 1, 2, tzinfo=UTC)
    for own in (PASS, SKIP, SKIP):
        world.trunk(suite(), suite(a1=own))
    shas = ingest_all(parity, world)
    parity.run("prune", "--older-than", "30d", "--yes")
    for command in (("gaps", shas[1]), ("fixes", shas[1]), ("why", "a1", shas[1]), ("explain", *shas[1:])):
        assert "was pruned" in parity.run(*command, status=1).stderr
    assert parity.by_name("gaps", "since_sha, last_passed_sha") == {"test_a1": (shas[1], shas[0])}
    assert parity.rows("select * from gap_changes") == []


@pytest.mark.parametrize(
    "name",
    [
        "history_of_a_test",
        "why_a_test",
        "gaps_of_a_commit",
        "fix_first",
        "ledger_tests",
        "unskip_candidates",
        "flaky_tests",
        "slow_files",
        "slowest_files",
        "new_gaps",
    ],
)
def test_work_does_not_grow_with_history(demo, name):
    """Counts SQLite's steps, before and after 3,000 older commits that the query has no need to read."""
    query = catalog.saved(name)
    (sha,), (before,) = demo.rows(
        "select sha from commits where branch = 'main' and complete order by position desc limit 2"
    )
    test = demo.rows("select test_file, test_class, test_name from gaps where sha = ? limit 1", sha)[0]
    given = dict(zip(("test_file", "test_class", "test_name"), test, strict=True)) | {"last": "10", "lane_a": "mi350"}
    given = dict.fromkeys(query.parameters, "") | given | {"sha": sha, "sha_a": before, "sha_b": sha}

    def steps_after_adding(db, first, last):
        for position in range(first, last):
            old = f"old{position}"
            db.execute(
                "insert into _commits (sha, kind, branch, position) values (?, 'branch', 'main', ?)", (old, position)
            )
            db.execute("insert into _lanes (sha, lane, vendor, fingerprint) values (?, 'mi350', 'amd', '')", (old,))
            db.execute("insert into _executions (sha, name, lane, config) values (?, '', 'mi350', 'default')", (old,))
            db.execute(
                "insert into _sides (sha, lane, config, subset, four_gpu, unchecked) values (?, 'mi350', 'default', 0, 0, 0)",
                (old,),
            )
        steps = []
        db.set_progress_handler(lambda: steps.append(1), 100)
        assert db.execute(query.sql, given).fetchall()
        return len(steps)

    with closing(sqlite3.connect(demo.db)) as db:
        assert steps_after_adding(db, 1, 600) + 20 >= steps_after_adding(db, 600, 3600)


def test_unskip_knows_backends_and_discounts_four_gpu_jobs(parity, world):
    spawned = Id("distributed", "distributed.test_spawn_dist-nccl-init-env", "TestIt", "test_y")
    run = world.trunk(suite() | {spawned: PASS}, suite(d1=SKIP) | {spawned: SKIP})
    four_gpu = Id("distributed_4gpu", "distributed.test_d", "TestIt", "test_d1")
    world.add_build(
        run, MI300.only(**MI300.shards, distributed_4gpu=1), suite(d1=SKIP) | {spawned: PASS, four_gpu: PASS}
    )
    for job in run.jobs:  # a real log calls the file by its module
        job.log_on_s3 = job.log_on_github = job.log_on_s3 and job.log_on_s3.replace("_dist-nccl-init-env", "")
    ingest_all(parity, world)
    assert [row["command"] for row in parity.json("unskip")] == [
        "PYTORCH_TEST_WITH_ROCM=1 python test/run_test.py --include=distributed/test_spawn -k test_y"
    ]


def test_why_names_a_blocklist_and_a_skip_that_more_gpus_might_overrule(parity, world):
    only_cuda = {Id("inductor", "test_z", "TestIt", "test_z1"): PASS}
    on_one_gpu = {Id("default", "distributed.test_e", "TestIt", "test_e1"): SKIP}
    run = world.trunk(suite() | only_cuda | dict.fromkeys(on_one_gpu, PASS), suite() | on_one_gpu)
    run.job(MI350, "inductor").log_on_s3 += "2026-01-01T00:00:00.0000000Z Excluding test_z on ROCm\n"
    run.job(MI350, "distributed").cancel()
    ingest_all(parity, world, status=3)
    assert picked(parity.json("why", "test_z1", "--lane", "mi350"), "status", "cause") == [("MISSED", "blocklisted")]
    doubted = parity.json("why", "test_e1", "--lane", "mi350", status=3)
    assert picked(doubted, "status", "cause", "is_gap") == [("UNKNOWN", "needs_more_gpus", 0)]


def test_why_says_that_an_excluded_test_is_no_gap(parity, world):
    test = Id("default", "test_jit_cuda_fuser", "TestIt", "test_fused")
    world.trunk(suite() | {test: PASS}, suite() | {test: SKIP})
    ingest_all(parity, world)
    assert picked(parity.json("why", "fused", "--lane", "mi350"), "status", "excluded", "is_gap") == [("SKIPPED", 1, 0)]
