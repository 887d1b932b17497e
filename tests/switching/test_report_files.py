"""`parity report --out`: the ROCm scripts' CSVs."""

import csv
import random
import resource

from driver import FAIL, PASS, SKIP, Case, Id, case, junit, suite

from parity.core.files import from_csv_cell
from parity.demo.world import CUDA, MI350, NAVI31

ALL_TESTS = (
    "test_file test_class test_name test_config skip_reason assignee comments status_rocm message_rocm running_time_rocm "
    "status_cuda message_cuda running_time_cuda abs_time_diff relative_time_diff shard_rocm shard_cuda job_url_rocm job_url_cuda"
)
RUNNING_TIME = (
    "test_file test_config rocm_running_time cuda_running_time abs_time_diff relative_time_diff rocm_tests_run "
    "cuda_tests_run rocm_test_shards cuda_test_shards rocm_passed rocm_skipped rocm_missed"
)


def table(parity, name="all_tests_status_mi350", key="test_name"):
    with (parity.folder / "out" / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        return {row[key]: row for row in csv.DictReader(file)}


def write(parity, run, *options, status=0):
    parity.run("ingest", run.commit.sha, status=status)
    return parity.run("report", run.commit.sha, "--out", "out", *options, status=status)


def test_the_all_tests_csv(parity, world):
    excluded = {Id("default", "test_jit_cuda_fuser", "TestIt", "test_x"): PASS}
    skip = Case("SKIPPED", "Need at least 4 CUDA devices")
    run = world.trunk(suite() | excluded, suite(a1=Case(seconds=0.1), a2=None, b1=FAIL, b3=PASS, d1=skip))
    done = write(parity, run, "--format", "markdown")
    rows = table(parity)
    assert list(rows) == [f"test_{name}" for name in ("d1", "d2", "i1", "i2", "a1", "a2", "b1", "b2", "b3")]
    jobs = (
        f"https://github.com/pytorch/pytorch/actions/runs/{run.id}/job/{run.job(b, 'default').id}"
        for b in (MI350, CUDA)
    )
    cells = ["test_a", "TestIt", "test_a1", "default", "", "", "", "PASSED", "", "0.1", "PASSED", "", "0.25"]
    assert list(rows["test_a1"].items()) == list(
        zip(ALL_TESTS.split(), [*cells, "-0.15", "-60.0", "1/2", "1/2", *jobs], strict=True)
    )
    assert [rows["test_a2"][key] for key in ("status_rocm", "running_time_rocm", "abs_time_diff")] == ["MISSED", "", ""]
    assert rows["test_b3"]["status_cuda"] == "MISSED"
    assert "1 != 2" in rows["test_b1"]["message_rocm"]
    assert (rows["test_d1"]["skip_reason"], rows["test_d1"]["message_rocm"]) == ("Greater than 4 GPU", skip.message)
    assert (parity.folder / "out/summary.md").read_text(encoding="utf-8") == done.stdout
    assert len(list(parity.folder.glob("out/[!.]*"))) == 4


def test_the_running_time_csv(parity, world):
    excluded = {Id("default", "test_jit_cuda_fuser", "TestIt", "test_x"): PASS}
    rocm = suite(a1=Case(seconds=2), a2=None, a3=SKIP._replace(seconds=0))
    run = world.trunk(suite() | excluded, rocm)
    world.add_build(run, NAVI31, suite(a2=None, b1=None, b2=None))
    write(parity, run)
    rows = table(parity, "running_time_mi350", "test_file")
    assert list(rows["test_a"]) == RUNNING_TIME.split()
    ours, theirs, difference, relative, *counts = map(float, list(rows["test_a"].values())[2:])
    assert (difference, relative, counts) == (1.5, round(150 / theirs, 2), [2, 2, 1, 1, 1, 1, 1])
    assert rows["test_jit_cuda_fuser"]["cuda_tests_run"] == "1"
    total = sum(float(row["rocm_running_time"]) for row in rows.values())
    assert parity.json("report", "--lane", "mi350")["lanes"][0]["seconds"] == total >= ours
    assert list(table(parity, "all_tests_status_navi31")) == ["test_a1"]
    subset = table(parity, "running_time_navi31", "test_file")
    assert [subset[file]["cuda_tests_run"] for file in ("test_a", "test_b")] == ["2", "2"]


def test_lost_evidence_is_unknown_and_has_no_reason(parity, world):
    run = world.trunk(suite(), suite())
    run.job(MI350, "default", 2).cancel()
    write(parity, run, status=3)
    assert [table(parity)["test_b1"][key] for key in ("status_rocm", "skip_reason")] == ["UNKNOWN", ""]
    assert table(parity, "running_time_mi350", "test_file")["test_b"]["rocm_missed"] == "0"


def test_triage_is_written_for_gaps_and_other_skips(parity, world):
    run = world.trunk(suite(a2=SKIP), suite(a1=SKIP, a2=SKIP))
    parity.run("ingest", run.commit.sha)
    parity.write(
        "sheet.csv", "test_file,test_class,test_name,assignee\ntest_a,TestIt,test_a1,=me\ntest_a,TestIt,test_a2,you\n"
    )
    parity.run("triage", "import", "sheet.csv")
    write(parity, run)
    assert [table(parity)[name]["assignee"] for name in ("test_a1", "test_a2", "test_b1")] == ["'=me", "you", ""]


def test_existed_last_week(parity, world):
    before = world.trunk(suite(a3=PASS), suite())
    before.job(MI350, "inductor").cancel()
    parity.run("ingest", before.commit.sha, status=3)
    moved = {Id("inductor", "test_a", "TestIt", "test_a2"): PASS}
    after = world.trunk(suite(a4=PASS, i4=PASS), suite(a3=PASS, a4=PASS, i3=PASS) | moved)
    write(parity, after, "--previous", before.commit.sha)
    rows = table(parity)
    assert list(rows["test_a1"])[14:17] == ["relative_time_diff", "existed_last_week", "shard_rocm"]
    got = {name: rows[f"test_{name}"]["existed_last_week"] for name in ("a2", "a3", "a4", "i1", "i3", "i4")}
    assert got == {"a2": "yes", "a3": "yes", "a4": "no", "i1": "yes", "i3": "unknown", "i4": "no"}
    parity.run("report", "--previous", before.commit.sha, status=2)


def test_legacy_headers_are_those_that_the_dashboard_reads(parity, world):
    write(parity, world.trunk(suite(), suite(a1=SKIP)), "--legacy-headers")
    row = table(parity)["test_a1"]
    read = ("status_set1", "status_set2", "work_flow_name", "running_time_set2")
    assert [row[key] for key in read] == ["SKIPPED", "PASSED", "default", "0.25"]
    assert {"skip_reason", "running_time_set1"} <= row.keys()
    assert "100%" in parity.run("report", "--lane", "cuda", "--out", "out", "--legacy-headers", status=1).stderr


def test_a_baseline_names_the_columns(parity, world):
    before = world.trunk(suite(), suite(a1=SKIP)).commit.sha
    parity.run("ingest", before)
    after = world.trunk(suite(), suite())
    write(parity, after, "--against", before)
    row, now = table(parity)["test_a1"], after.commit.sha[:8]
    assert (row[f"status_{now}"], row[f"status_{before[:8]}"]) == ("PASSED", "SKIPPED")
    write(parity, after, "--against", f"{before}@cuda")
    assert table(parity)["test_a1"][f"status_cuda@{before[:8]}"] == "PASSED"
    assert f"mi350@{now}_running_time" in table(parity, "running_time_mi350", "test_file")["test_a"]


def test_formulas_stay_text_and_read_back_unchanged(parity):
    texts = ["=1+1", "-x", "@SUM(A1)", "'=quoted", "+1"]
    parity.write("r.xml", junit(*(case(text, f'<failure message="{text}"/>', classname=text) for text in texts)))
    parity.run("import", "r.xml", "--sha", "=mine", "--lane", "mi350")
    parity.run("report", "=mine", "--out", "out")
    for path in (parity.folder / "out").glob("*.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert not set(cells) & set(texts)
    rows = table(parity).values()
    assert sorted(from_csv_cell(row["message_rocm"]) for row in rows) == sorted(texts)
    assert {row["status_cuda"] for row in rows} == {""}
    parity.run("import", "out/all_tests_status_mi350.csv", "--sha", "again", "--lane", "mi350")
    assert parity.by_name("verdicts", "message", sha="again") == {text: text for text in texts}


def test_the_all_tests_csv_holds_the_rows_of_the_views(parity, world):
    dice = random.Random(7)
    names = [f"test_{number}" for number in range(300)] + ['test_[a,"b"]', "test_ é"]
    ids = [Id(config, "test_a", "TestIt", name) for config in ("default", "inductor") for name in names]
    cases = [PASS, PASS._replace(seconds=61.5), SKIP, Case("SKIPPED", 'one, "two"'), FAIL]
    cuda, rocm = (suite() | {id: dice.choice(cases) for id in ids if dice.random() < 0.9} for _ in range(2))
    run = world.trunk(cuda, rocm)
    run.job(MI350, "default", 2).cancel()
    write(parity, run, status=3)
    with (parity.folder / "out/all_tests_status_mi350.csv").open(newline="", encoding="utf-8") as file:
        got = [(*row[:4], row[7], row[10], row[9], row[15]) for row in list(csv.reader(file))[1:]]
    sql = """
        select test_file, test_class, test_name, config, p.status, cuda_status, coalesce(v.seconds, ''), coalesce(v.shard, '')
        from parity p left join verdicts v using (sha, lane, config, test_file, test_class, test_name)
        order by 1, 2, 3, 4
    """
    assert got == [tuple(map(str, row)) for row in parity.rows(sql)]


def test_a_write_that_fails_leaves_the_old_report_whole(parity, world):
    many = {Id("default", "test_a", "TestIt", f"test_{number}"): PASS for number in range(1000)}
    write(parity, world.trunk(suite(), suite()))
    before = {path.name: path.read_bytes() for path in (parity.folder / "out").iterdir()}
    parity.run("ingest", world.trunk(suite() | many, suite() | many).commit.sha)

    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert (
        "all_tests_status_mi350.csv" in parity.spawn("report", "--out", "out", status=1, preexec_fn=small_files).stderr
    )
    assert {path.name: path.read_bytes() for path in (parity.folder / "out").iterdir()} == before
    (parity.folder / "out/summary.csv").unlink()
    (parity.folder / "out/summary.csv").symlink_to(parity.db)
    assert "database" in parity.run("report", "--out", "out", status=1).stderr
    assert parity.json("report")["lanes"][0]["total"] == 1008


def test_out_must_be_a_folder(parity, world):
    parity.write("out", "a file")
    run = world.trunk(suite(), suite())
    parity.run("ingest", run.commit.sha)
    assert "Name a folder" in parity.run("report", "--out", "out", status=1).stderr
