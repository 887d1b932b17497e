import csv
import io

import pytest
from driver import FAIL, PASS, SKIP, Id, suite

from parity.demo.artifacts import Case
from parity.demo.world import CUDA, MI300, MI350, NAVI31

XFAIL = Case("XFAILED", "known")
# Each cause's test: on CUDA and the lane before, then after.
STORIES = {
    "newly_skipped": (PASS, PASS, PASS, SKIP),
    "born_skipped": (None, None, PASS, SKIP),
    "born_missing": (None, None, PASS, None),
    "stopped_running": (PASS, PASS, PASS, None),
    "cuda_began_passing": (SKIP, SKIP, PASS, SKIP),
    "enabled": (PASS, SKIP, PASS, PASS),
    "now_failing": (PASS, SKIP, PASS, FAIL),
    "now_xfailed": (PASS, None, PASS, XFAIL),
    "deleted": (PASS, SKIP, None, None),
    "cuda_stopped_passing": (PASS, SKIP, FAIL, SKIP),
}


def ingested(parity, *runs, status=0):
    shas = [run.commit.sha for run in runs]
    parity.run("ingest", *shas, status=status)
    return shas


def counts(result):
    return {entry["cause"]: entry["count"] for entry in result["entries"]}


def test_every_cause_is_told_apart_and_priced(parity, world):
    suites = [suite(b1=SKIP if n % 2 else PASS, **{f"a_{c}": s[n] for c, s in STORIES.items()}) for n in range(4)]
    a, b = ingested(parity, world.trunk(*suites[:2]), world.trunk(*suites[2:]))

    result = parity.json("explain", a, b, "--lane", "mi350", "--by", "test")
    assert {row["cause"]: row["test_name"] for row in result["details"]} == {c: f"test_a_{c}" for c in STORIES}
    assert list(counts(result).items()) == list(zip(STORIES, [1] * 5 + [-1] * 5, strict=True))
    assert [result[key] for key in ("opening", "closing", "opening_total", "closing_total")] == [6, 6, 16, 17]
    assert result["entries"][0]["points"] == pytest.approx(-100 / 17)
    assert result["denominator_points"] == pytest.approx(600 / 16 - 600 / 17)
    assert (result["shifts"], result["complete"]) == ([], True)

    by_file = parity.json("explain", a, b, "--cause", "enabled", "--by", "file")
    assert by_file["details"] == [{"cause": "enabled", "count": -1, "test_file": "test_a"}]
    by_message = parity.json("explain", a, b, "--cause", "Newly skipped", "--by", "message")
    assert by_message["details"] == [{"cause": "newly_skipped", "count": 1, "masked_message": SKIP.message}]
    assert "test_a_deleted" in parity.run("explain", a, b, "--cause", "deleted").stdout
    assert "| closing |" in parity.run("explain", a, b, "--format", "markdown").stdout
    *lines, closing = csv.DictReader(io.StringIO(parity.run("explain", a, b, "--format", "csv").stdout))
    assert sum(float(line["points"]) for line in lines) == pytest.approx(float(closing["points"]))
    parity.run("explain", a, b, "--cause", "gremlins", status=2)


def test_a_lost_shard_is_not_progress(parity, world):
    runs = [world.trunk(suite(), suite(a1=SKIP, i1=SKIP)) for _ in range(2)]
    runs[1].job(MI350, "default", 1).cancel()
    a, b = ingested(parity, *runs, status=3)
    assert counts(parity.json("explain", a, b, status=3)) == {"evidence_lost": -1}
    assert counts(parity.json("explain", b, a, status=3)) == {"evidence_regained": 1}
    said = parity.run("explain", a, b, status=3)
    assert "1/2" in said.stderr
    # The lost shard hid a gap, so the figure rose to 87.5%. People see its range, and no points.
    assert "62.50% to 87.50%" in said.stdout and "+12.5" not in said.stdout and "AGREE is" not in said.stdout
    whole = parity.json("explain", a, b, "--config", "inductor")
    assert (whole["opening"], whole["closing"], whole["entries"]) == (1, 1, [])


def test_what_changed_in_the_machinery_comes_first(parity, world):
    first = world.trunk(suite(), suite(d1=SKIP))
    second = world.run(world.commit())
    slow, four_gpu = (
        Id("slow", "test_s", "TestIt", "test_s1"),
        Id("distributed_4gpu", "distributed.test_d", "TestIt", "test_d1"),
    )
    newer = MI350._replace(family="linux-noble-rocm-py3.12-mi350", image="ci/synthetic:2")
    world.add_build(second, CUDA.only(**CUDA.shards, slow=1), suite() | {slow: PASS})
    world.add_build(
        second, newer.only(**MI350.shards, slow=1, distributed_4gpu=1), suite(d1=SKIP) | {slow: SKIP, four_gpu: PASS}
    )
    a, b = ingested(parity, first, second)

    result = parity.json("explain", a, b)
    assert {shift["kind"] for shift in result["shifts"]} == {"family", "image", "four_gpu"}
    assert counts(result) == {"four_gpu_run": -1}  # and slow is no part of the headline
    text = parity.run("explain", a, b).stdout
    assert text.index("ci/synthetic:1 to ci/synthetic:2") < text.index("opening")
    with_slow = parity.json("explain", a, b, "--config", "slow", "--config", "default")
    assert (with_slow["configs"], with_slow["closing"], with_slow["shifts"][0]["kind"]) == (["default"], 0, "configs")
    assert "has no config slow" in parity.run("explain", a, b, "--config", "slow", status=1).stderr


def test_lanes_are_chosen_or_asked_for(parity, world):
    runs = [world.trunk(suite(), suite(a1=SKIP)) for _ in range(2)]
    for run in runs:
        world.add_build(run, MI300, suite(a2=SKIP, b1=SKIP))
    a, b = ingested(parity, *runs)
    assert "--lane" in parity.run("explain", a, b, status=1).stderr
    assert "cuda has no gaps" in parity.run("explain", a, b, "--lane", "cuda", status=1).stderr
    assert parity.json("explain", a, b, "--lane", "gfx942")["closing"] == 2
    assert counts(parity.json("explain", f"{a}@mi350", f"{a}@mi300")) == {"newly_skipped": 2, "enabled": -1}


def test_a_subset_that_changes_is_not_lost_evidence(parity, world):
    runs = [world.trunk(suite(), suite()) for _ in range(3)]
    for run, own in zip(runs, (suite(a1=SKIP), suite(a1=None), suite(a1=SKIP)), strict=True):
        world.add_build(run, NAVI31, own)
    a, b, c = ingested(parity, *runs)
    assert counts(parity.json("explain", a, b, "--lane", "navi31")) == {"left_subset": -1}
    assert counts(parity.json("explain", b, c, "--lane", "navi31")) == {"joined_subset": 1}
    assert parity.by_name("gaps", "since_sha", sha=c, lane="navi31") == {"test_a1": c}
