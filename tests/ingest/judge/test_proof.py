"""A CI job that ends badly: only the files that its side's logs prove whole keep their MISSED tests."""

import gzip
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from driver import FAIL, PASS, SKIP, Id, case, junit, statuses, suite

from parity.demo import artifacts
from parity.demo.artifacts import Case
from parity.demo.world import CUDA, MI350, NAVI31

NEEDS_GPUS = Case("SKIPPED", "Need at least 2 CUDA devices")
STAMP = "2026-01-01T00:00:00.0000000Z"
GAPS = "select config, test_file, test_name from gaps where sha = ?"


def end_job(job, lines, members, code=1):
    job.conclusion = "failure"
    lines = ["x" * 1024, *lines, f"##[error]Process completed with exit code {code}."]
    job.log_on_s3 = job.log_on_github = "".join(f"{STAMP} {line}\n" for line in lines)
    job.on_s3, job.on_github = artifacts.zipped(members), None


def drop_last_files(world, job, cases, kept):
    """The job fails after its first files, with no word of the others."""
    parts = [part for part in artifacts.slices(cases, world.slice_size) if part.file in kept]
    lines = [line.partition(" ")[2] for line in artifacts.log(parts, job.started, "ci/image:1", "").splitlines()]
    end_job(job, lines, artifacts.reports(parts, job.started, job.id))


def steps_of(parts):
    """What run_test.py does, step by step: a log line, or a report. Each slice is run for its serial tests first."""
    labels = [f"{part.file.replace('.', '/')} {part.number}/{part.of}" for part in parts]
    yield from ("Name: tests to run (est. time: 1.0min)", *(f"    {label}" for label in labels))
    for marker in ("serial", "not serial"):
        for part, label in zip(parts, labels, strict=True):
            tests = [test for place, test in enumerate(part.cases) if (place == 0) == (marker == "serial")]
            path = f"{part.file.replace('.', '/')}.py"
            yield f"Running {label} ... [2026-01-01 00:00:00][1.0]"
            yield f"Executing ['python', '-bb', '{path}', '-m', '{marker}'] ... [2026-01-01 00:00:00]"
            name = f"test-reports/python-pytest/{part.file}/{part.number}-{len(marker)}.xml"
            yield name, junit(*(case(test.name) for test in tests))
            yield f"{label} was successful, full logs can be found in artifacts"
            yield f"Running {len(tests)} items in this shard: {', '.join(f'test/{path}::TestIt::{t.name}' for t in tests)}"
            yield f"Finished {label} ... [2026-01-01 00:00:01][2.0], took 0.01min"


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])
def test_a_job_cut_at_any_step_makes_no_false_gap_and_keeps_those_of_whole_files(parity, world, seed):
    dice = random.Random(seed)
    files = ["distributed.test_d", "test_a", "test_b", "test_c"]
    cuda = {Id("default", file, "TestIt", f"test_{n}"): PASS for file in files for n in range(dice.choice((4, 9)))}
    rocm = {test: PASS for test in cuda if test.name != "test_3"}
    true_gaps = {("distributed" if "." in file else "default", file, "test_3") for file in files}
    parts = artifacts.slices(rocm, 4)
    dice.shuffle(parts)
    other, cut = parts[::2], parts[1::2]
    calls = [list(steps_of(cut[:1])), list(steps_of(cut[1:]))]
    steps = calls[0] + calls[1]
    whole = {}
    for end in [len(steps), *dice.sample(range(6, len(steps)), 6)]:
        run = world.run(world.commit())
        world.add_build(run, CUDA.only(default=1), cuda)
        build = MI350.only(default=2)
        world.add_shard(run, build, "default", 1, other)
        job = world.add_shard(run, build, "default", 2, cut)
        lines = [step for step in steps[:end] if isinstance(step, str)]
        end_job(job, lines, dict(step for step in steps[:end] if not isinstance(step, str)), dice.choice((1, 137)))
        label = "Finished {0.file} {0.number}/{0.of} ".format
        finished = [line.replace("distributed/", "distributed.") for line in lines]
        left = {part.file for part in cut if sum(line.startswith(label(part)) for line in finished) < 2}
        whole[run.commit.sha] = {gap for gap in true_gaps if gap[1] not in left and gap[0] == "default"}
    parity.run("ingest", *whole, "--config", "default", status=3)
    for sha, kept in whole.items():
        assert kept <= set(parity.rows(GAPS, sha)) <= true_gaps


def one_shard_each(world, cuda, rocm):
    run = world.run(world.commit())
    world.add_build(run, CUDA, cuda)
    world.add_build(run, MI350.only(default=1, distributed=1, inductor=1), rocm)
    return run


def test_a_failed_step_is_named_and_what_it_left_out_is_never_removed(parity, world):
    before, rocm = world.trunk(suite(), suite()), suite(a1=FAIL, a2=None, d1=None)
    run = one_shard_each(world, suite(), rocm)
    job = run.job(MI350, "default")
    drop_last_files(world, job, rocm, kept={"test_a"})
    done = parity.run("ingest", before.commit.sha, run.commit.sha, status=3)

    where = f"shard 1/1 (job {job.id}) failed and ended after test_a 1/1 (test_a 1/1 failed; exit code 1)"
    assert where in done.stderr
    assert where in parity.run("why", "test_b::TestIt::test_b1", run.commit.sha, status=(0, 3)).stdout.replace(
        "\n", " "
    )
    assert parity.by_name("commit_diff", "change", sha_a=before.commit.sha, sha_b=run.commit.sha) == {
        "test_a1": "regressed",
        "test_a2": "removed",
        "test_d1": "removed",
        "test_b1": "unknown",
        "test_b2": "unknown",
    }
    assert parity.rows("select config, cause, tests, expected, job_id from losses order by 1") == [
        ("default", "ended_early", 2, 1, job.id),
        ("distributed", "ended_early", 0, 0, job.id),
    ]


@pytest.mark.parametrize(("others", "sound"), [(198, 1), (197, 0)])
def test_what_a_bad_end_hides_is_sound_up_to_one_percent(parity, world, others, sound):
    tests = suite(a1=None, a2=None) | {Id("default", "test_a", "TestIt", f"test_{n}"): PASS for n in range(others)}
    run = one_shard_each(world, tests, tests)
    drop_last_files(world, run.job(MI350, "default"), tests, kept={"test_a"})
    parity.run("ingest", run.commit.sha, status=3)
    assert parity.rows("select complete, sound, unknown from lanes where lane = 'mi350'") == [(0, sound, 2)]


def test_a_blocklisted_file_stays_a_gap_and_a_red_job_that_hides_nothing_is_complete(parity, world):
    run = one_shard_each(world, suite(), suite(a1=FAIL, b1=None, b2=None))
    run.job(MI350, "default").log_on_s3 += f"{STAMP} Excluding test_b on ROCm\n"
    parity.run("ingest", run.commit.sha)
    assert parity.by_name("gaps", "cause") == {"test_b1": "blocklisted", "test_b2": "blocklisted"}


def test_a_one_gpu_run_does_not_vouch_for_a_file_that_the_distributed_job_left_out(parity, world):
    extra = {Id("distributed", "distributed.test_e", "TestIt", "test_e"): PASS}
    one_gpu = {Id("default", "distributed.test_d", "TestIt", "test_d1"): NEEDS_GPUS}
    run = one_shard_each(world, suite() | extra, suite() | extra | one_gpu)
    drop_last_files(world, run.job(MI350, "distributed"), extra, kept={"distributed.test_e"})
    parity.run("ingest", run.commit.sha, status=3)
    assert statuses(parity) == {"test_d1": "UNKNOWN", "test_d2": "UNKNOWN"}


def test_a_red_subset_lane_does_not_lose_the_files_that_it_never_runs(parity, world):
    run = world.trunk(suite(), suite())
    world.add_build(run, NAVI31, {test: case for test, case in suite(a1=FAIL).items() if test.file == "test_a"})
    parity.run("ingest", run.commit.sha)
    assert statuses(parity, "navi31") == {"test_a1": "FAILED"}


@pytest.mark.parametrize(("lost", "shown"), [(False, {}), (True, {"test_i1": "UNKNOWN", "test_i2": "UNKNOWN"})])
def test_a_file_that_moved_to_the_inductor_job_is_no_gap(parity, world, lost, shown):
    twice = {test._replace(config="default"): case for test, case in suite().items() if test.config == "inductor"}
    run = world.trunk(suite() | twice, suite())
    if lost:
        run.job(MI350, "inductor").cancel()
    parity.run("ingest", run.commit.sha, status=3 * lost)
    assert parity.by_name("parity", config="default", test_file="inductor.test_i") == shown
    assert parity.rows("select cuda_total, gaps from parity_summary where config = 'default'") == [(4 + 2 * lost, 0)]


def test_a_ciflow_tag_that_ends_in_a_sha_is_a_full_run(parity, world):
    commit = world.commit()
    world.add_build(world.run(commit), CUDA, suite())
    world.add_build(
        world.run(commit, branch=f"ciflow/trunk/{commit.sha}"),
        MI350.only(default=1, distributed=1, inductor=1),
        suite(b1=None, b2=None),
    )
    parity.run("ingest", commit.sha)
    assert statuses(parity) == {"test_b1": "MISSED", "test_b2": "MISSED"}


def test_after_an_upgrade_a_failed_job_has_no_missed_test_until_its_log_is_read_again(parity, world):
    run = world.trunk(suite(), suite(a1=FAIL, a2=None, b1=SKIP, i1=None))
    parity.run("ingest", run.commit.sha)
    with closing(sqlite3.connect(parity.db)) as db, db:  # as the upgrade leaves it
        db.execute("update _executions set slices = null, ending = null, log_is_current = 0")
        db.execute("insert into _to_restate select sha from _commits")
    assert "Ingest this commit again" in parity.run("gaps", run.commit.sha, status=3).stderr
    assert statuses(parity).items() >= {("test_a2", "UNKNOWN"), ("test_b1", "SKIPPED"), ("test_i1", "MISSED")}
    parity.run("ingest", run.commit.sha)
    assert statuses(parity)["test_a2"] == "MISSED"


def test_a_file_that_exits_early_with_code_0_is_not_saved_by_its_empty_serial_report(parity, world):
    run = one_shard_each(world, suite(), suite())
    job, parts = run.job(MI350, "default"), artifacts.slices(suite(), 9)
    members = artifacts.reports(parts[:1], job.started, 1) | {"test-reports/python-pytest/test_b/serial.xml": junit()}
    job.on_s3, job.on_github = artifacts.zipped(members), None
    parity.run("ingest", run.commit.sha, status=3)
    assert statuses(parity) == {"test_b1": "UNKNOWN", "test_b2": "UNKNOWN"}


def test_a_subtest_that_the_first_release_stored_as_a_test_leaves_no_false_gap(parity):
    parity.db.write_bytes(gzip.decompress((Path(__file__).parents[2] / "formats/1/database.sqlite.gz").read_bytes()))
    with closing(sqlite3.connect(parity.db)) as db, db:
        file, name = db.execute("select test_file, test_name from gaps where status = 'MISSED'").fetchone()
        db.execute("update _stems set stem = stem || '/TEST-TestIt'")
        db.execute("update _tests set name = name || ' (i=1)' where name = ?", (name,))
    parity.run("commits")
    assert not parity.rows("select 1 from gaps where status = 'MISSED' and test_file = ?", file)
    assert (file,) in parity.rows("select test_file from losses where detail like '%misread the names%'")
