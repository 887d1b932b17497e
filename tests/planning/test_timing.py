"""`parity test-times` and `parity shards`."""

import csv
import json

import pytest
from driver import SKIP, Case, Id, case, junit, suite

from parity.demo.world import CUDA, MI350, NAVI31

ROCM, NVIDIA = MI350.family, CUDA.family


def written(parity, *args, status=0):
    parity.run("test-times", *args, "--out", "out", status=status)
    return [
        json.loads((parity.folder / "out" / name).read_text()) for name in ("test-times.json", "test-class-times.json")
    ]


def ingest(parity, *runs, status=0):
    parity.run("ingest", *(run.commit.sha for run in runs), status=status)


def test_times_are_keyed_by_build_and_the_jobs_own_config(parity, world):
    moved = {Id("default", "distributed.test_m", "TestM", "test_m"): Case(seconds=3)}
    ingest(parity, world.trunk(suite(), suite(a1=Case(seconds=10)) | moved))
    files, classes = written(parity)
    assert files[ROCM] == {
        "default": {"distributed/test_m": 3, "test_a": 10.25, "test_b": 0.5},
        "distributed": {"distributed/test_d": 0.5},
        "inductor": {"inductor/test_i": 0.5},
    }
    assert classes[ROCM]["default"]["test_a"] == {"TestIt": 10.25}
    assert files[NVIDIA]["default"]["test_a"] == 0.5
    assert files["default"]["inductor"] == {"inductor/test_i": 0.5}
    assert files["default"]["default"]["test_a"] == classes["default"]["default"]["test_a"]["TestIt"] == 5.375
    assert files["default"]["default"]["inductor/test_i"] == 0.5


def test_times_include_retries_and_every_backend_but_one_rank(parity):
    for backend in ("nccl", "gloo"):
        report = junit(case("test_x", "<failure/>", time="2"), case("test_x", time="3"))
        parity.write(f"in/dist-{backend}-init-env/distributed.test_spawn/r.xml", report)
    for rank in (0, 1):
        parity.write(
            f"in/junit_report_test_r.rank{rank}.xml", junit(case("test_y", time=f"{7 + rank}", file="test_r.py"))
        )
    parity.run("import", "in", "--sha", "mine", "--lane", "box")
    files, classes = written(parity)
    assert files["box"] == {"default": {"distributed/test_spawn": 10, "test_r": 8}}
    assert classes["box"]["default"] == {"distributed/test_spawn": {"TestIt": 10}, "test_r": {"TestIt": 8}}
    assert parity.json("shards", "mine")["shards"][0]["test_seconds"] == 18


def test_the_default_is_the_last_three_sound_commits_and_no_variant(parity, world):
    runs = [world.trunk(suite(), suite(a1=Case(seconds=seconds), a2=None)) for seconds in (100, 1, 2, 50, 6)]
    runs[3].job(MI350, "default", 2).cancel()
    world.add_build(world.run(runs[4].commit, event="schedule"), MI350, suite(), "rerun_disabled_tests")
    ingest(parity, *runs, status=3)
    assert written(parity)[0][ROCM]["default"]["test_a"] == 3
    shas = [run.commit.sha for run in runs]
    files, _ = written(parity, shas[0], shas[1], shas[1], "--lane", "gfx950")
    assert files[ROCM]["default"]["test_a"] == 50.5
    assert NVIDIA not in files


def test_a_run_that_lost_part_of_a_file_does_not_drag_its_mean_down(parity, world):
    world.slice_size = 10
    many = {Id("default", "test_big", "TestBig", f"test_{n}"): Case(seconds=1) for n in range(20)}
    whole, lossy = world.trunk(many, many), world.trunk(many, many)
    lossy.job(MI350, "default", 2).cancel()
    ingest(parity, whole, lossy, status=3)
    assert written(parity, whole.commit.sha, lossy.commit.sha, status=3)[0][ROCM]["default"] == {"test_big": 20}
    done = parity.run("test-times", lossy.commit.sha, "--out", "out", status=3)
    assert "may be too short" in done.stderr
    assert written(parity, lossy.commit.sha, status=3)[0]["default"]["default"] == {"test_big": 20}


def test_shards_as_they_ran(parity, world):
    run = world.trunk(suite(), suite(a1=Case(seconds=59.75), b1=Case(seconds=19.75)))
    run.job(MI350, "default", 1).minutes, run.job(MI350, "default", 2).minutes = 250, 150
    ingest(parity, run)
    done = parity.run("shards", "--format", "json")
    got = json.loads(done.stdout)
    keys = ("wall_seconds", "test_seconds", "headroom_seconds", "close_to_limit")
    assert [[shard[key] for key in keys] for shard in got["shards"]] == [
        [15000, 60, 1200, True],
        [9000, 20, 7200, False],
    ]
    assert (got["sha"], got["lane"], got["procs"]) == (run.commit.sha, "mi350", 1)
    assert (got["wall_imbalance_pct"], got["test_imbalance_pct"]) == (25, 50)
    assert got["heaviest_files"][0] == {"test_file": "test_a", "seconds": 60, "share_pct": 75}
    assert [shard["seconds"] for shard in got["plan"]] == [60, 20]
    assert "shard 1/2 took 250 of the 270 minutes" in done.stderr
    assert parity.run("shards", "--limit", 400).stderr == ""
    assert got["observed_overhead_seconds"] == (15000 + 9000 - 60 - 20) / 2
    assert "set the overhead to 199" in parity.run("shards", "--target", 5).stderr
    for format in ("table", "markdown"):
        text = parity.run("shards", "--format", format).stdout
        assert run.commit.sha[:9] in text and "250.00" in text
    rows = list(csv.DictReader(parity.run("shards", "--format", "csv").stdout.splitlines()))
    assert [row["wall_seconds"] for row in rows] == ["15000", "9000"]


def test_a_lost_shard_has_no_time_and_its_files_are_not_called_missing(parity, world):
    run = world.trunk(suite(), suite())
    run.job(MI350, "default", 2).cancel()
    ingest(parity, run, status=3)
    got = parity.json("shards", status=3)
    assert [shard["test_seconds"] for shard in got["shards"]] == [0.5, None]
    assert (got["complete"], got["test_imbalance_pct"], got["files_not_run"]) == (False, None, [])
    assert parity.json("shards", "--config", "inductor")["complete"]


def test_a_file_that_the_baseline_ran_and_no_shard_did(parity, world):
    extra = {Id("default", "nn.test_c", "TestC", "test_c"): Case()}
    old, new = world.trunk(suite(), suite() | extra), world.trunk(suite(), suite())
    gone = world.trunk(suite() | extra, suite())
    world.add_build(world.run(gone.commit, "navi", "schedule"), NAVI31, suite())
    ingest(parity, old, new, gone)
    assert "1 file that no shard did: nn/test_c" in parity.run("shards", "--lane", "mi350").stderr
    assert parity.json("shards", "latest@navi31")["files_not_run"] == []
    assert parity.json("shards", new.commit.sha)["files_not_run"] == []
    assert parity.json("shards", new.commit.sha, "--against", old.commit.sha)["files_not_run"] == ["nn/test_c"]
    assert "mi350, navi31, cuda" in parity.run("shards", status=1).stderr
    assert "default, distributed, inductor" in parity.run("shards", "latest@mi350", "--config", "x", status=1).stderr


def test_closing_gaps_adds_their_time_on_cuda(parity, world):
    cuda = suite(a1=Case(seconds=100), b1=Case(seconds=40), i1=Case(seconds=999))
    fp8 = Case("SKIPPED", "FP8 is only supported on H100+", 0)
    ingest(parity, world.trunk(cuda, suite(a1=fp8, b1=None, i1=SKIP)))
    got = parity.json("shards", "--close", "*", "--close", "test_a", "--count", 2)
    assert (got["closing"]["gaps"], got["closing"]["added_seconds"]) == (2, 140)
    assert (got["closing"]["before"]["wall_seconds"], got["closing"]["after"]["wall_seconds"]) == (0.25, 100.25)
    assert parity.json("shards", "--close", "test_b")["closing"]["added_seconds"] == 40
    [(reason,)] = parity.rows("select skip_reason from gaps where test_name = 'test_a1'")
    assert parity.json("shards", "--close", reason.lower())["closing"]["added_seconds"] == 100
    assert reason in parity.run("shards", "--close", "nothing", status=1).stderr
    assert "Closing 2 gaps adds 2.33 minutes" in parity.run("shards", "--close", "*").stdout


FILES = {"test_nn": 300, "test_ops": 1500, "inductor/test_x": 200}
FROM_FILE = ("shards", "--times", "test-times.json", "--build", "rocm")


@pytest.fixture
def times(parity):
    parity.write("test-times.json", json.dumps({"rocm": {"default": FILES, "distributed": FILES, "": {}}}))
    parity.write("test-class-times.json", json.dumps({"rocm": {"default": {"test_nn": {"A": 100, "B": 50}}}}))
    return parity


def units(answer):
    return [(unit["test_file"], unit["seconds"]) for shard in answer["plan"] for unit in shard["units"]]


def test_a_times_file_needs_no_database_and_serial_globs_replace_the_default(times):
    def seconds(*args):
        return times.json(*FROM_FILE, "--count", 1, *args)["plan"][0]["seconds"]

    assert seconds("--procs", 2) == 300 + 1000
    assert {seconds("--procs", 2, "--serial", glob) for glob in ("inductor/*", "inductor.test_x")} == {200 + 1000}
    assert seconds() == seconds("--config", "distributed") == 2000  # ROCm on one GPU runs every file alone
    assert seconds("--procs", 4) == 300 + 500
    assert not times.db.exists()
    rows = list(csv.DictReader(times.run(*FROM_FILE, "--count", 2, "--format", "csv").stdout.splitlines()))
    assert sorted(row["part"] for row in rows if row["test_file"] == "test_ops") == ["1", "2", "3"]


def test_class_selections(times):
    selections = ("test_nn::A,B", "test_nn::!A", "test_nn::A,New", "test/inductor/test_x.py", "test_new")
    args = [word for selection in selections for word in ("--select", selection)]
    done = times.run(*FROM_FILE, "--count", 1, "--serial", "none", "--no-sort", *args, "--format", "json")
    assert [seconds for _, seconds in units(json.loads(done.stdout))] == [150, 200, None, 200, None]
    assert "no time is known for test_nn, test_new" in done.stderr
    assert "FILE::ClassA" in times.run(*FROM_FILE, "--select", "test_nn::A,!B", status=1).stderr


def test_the_target_and_the_cost_of_each_count(times):
    serial = (*FROM_FILE, "--config", "distributed")
    assert times.json(*serial, "--target", 17)["fewest_shards"] == 2
    got = times.json(*serial, "--target", 17, "--overhead", 5, "--counts", "1-2")
    assert got["fewest_shards"] == len(got["plan"]) == 4
    assert [(cost["wall_seconds"], cost["machine_hours"]) for cost in got["counts"]] == [(2300, 0.6389), (1300, 0.7222)]
    assert "test_ops takes 8.3" in times.run(*serial, "--target", 8, status=1).stderr
    assert "close to or past the limit" in times.run(*serial, "--count", 1, "--limit", 35).stderr
    assert "machine hours" in times.run(*serial).stdout


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_a_times_file_saved_by_windows(times, encoding):
    text = json.dumps({"rocm": {"default": {"test_é": 5, "test_new": None}}}, indent=2, ensure_ascii=False).replace(
        "\n", "\r\n"
    )
    times.write("test-times.json", text.encode(encoding))
    assert units(times.json(*FROM_FILE, "--count", 1)) == [("test_é", 5), ("test_new", None)]


@pytest.mark.parametrize(
    ("args", "status", "said"),
    [
        ((*FROM_FILE, "--count", 0), 2, "--count"),
        ((*FROM_FILE, "--counts", "9-2"), 2, "4-12"),
        ((*FROM_FILE, "--target", "nan"), 2, "above 0"),
        ((*FROM_FILE, "latest"), 2, "stands in"),
        (("shards", "--build", "rocm"), 2, "go with --times"),
        ((*FROM_FILE[:3], "--build", "cuda"), 1, "one of: rocm."),
        (FROM_FILE[:3], 1, "one of: rocm."),
        ((*FROM_FILE, "--config", "slow"), 1, "one of: default, distributed."),
        ((*FROM_FILE, "--times", "test-class-times.json"), 1, "is not test times"),
        ((*FROM_FILE, "--times", "absent.json"), 1, "absent.json"),
    ],
)
def test_bad_arguments_name_the_choices(times, args, status, said):
    assert said in times.run(*args, status=status).stderr


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "{}",
        '{"a": 1}',
        *(f'{{"rocm": {{"default": {{"a": {v}}}}}}}' for v in ("NaN", "-1", '"5"', "true", "1e99")),
    ],
)
def test_a_file_that_is_not_test_times(parity, text):
    parity.write("test-times.json", text)
    assert "is not test times" in parity.run(*FROM_FILE, status=1).stderr
