"""`parity import` of all-tests CSVs."""

import csv
import gzip
import io

import pytest
from driver import FAIL, PASS, SKIP, Case, Id, suite

from parity.demo.world import CUDA, MI350, NAVI31

NEW = "test_file,test_class,test_name,test_config,status_rocm,message_rocm,running_time_rocm,status_cuda,shard_rocm"
OLD = NEW.replace("rocm", "set1").replace("cuda", "set2").replace("test_config", "work_flow_name")
TRACE = "Traceback:\n" + "x" * 200_000 + "\nAssertionError: it's 1"
ROWS = [
    ("test_a", "TestIt", "test_1", "default", "PASSED", "", "1.5", "PASSED", "1/2"),
    ("test_a", "TestIt", "test_2", "default", "SKIPPED", repr({"type": "pytest.skip", "message": "No numba.cuda"}), "0", "PASSED", "1/2"),
    ("test_b", "test.test_b.TestIt", "test_3", "default", "FAILED", repr({"message": "it's 1", "text": TRACE}), "2", "PASSED", "2/2"),
    ("test_b", "TestIt", "test_4", "default", "MISSED", "", "", "PASSED", ""),
]  # fmt: skip
SHA, LATER = "a" * 40, "b" * 40


def sheet(rows=ROWS, header=NEW, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([header.split(","), *rows])
    return text.getvalue()


def load(parity, content, *options, sha="old", lane="mi350", status=0, name="old.csv"):
    return parity.run("import", parity.write(name, content), "--sha", sha, "--lane", lane, *options, status=status)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("new.csv", sheet()),
        ("old.csv", sheet(header=OLD)),
        ("sources.csv", sheet(header=NEW.replace("rocm", "mi350@1234abcd").replace("cuda", "trunk@5678abcd"))),
        ("reversed.csv", sheet([row[::-1] for row in ROWS], ",".join(NEW.split(",")[::-1]))),
        (
            "excel.CSV",
            f"Week 12\n\n{sheet(header=NEW.upper(), delimiter=';')}\nTotal: 4".replace("1.5", "1,5").encode("utf-16"),
        ),
        ("kept.tsv.gz", gzip.compress(sheet(delimiter="\t").encode())),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_both_sides_come_in(parity, name, content):
    load(parity, content, name=name)
    assert parity.by_name("verdicts", "test_class, status, seconds, message, shard", lane="mi350") == {
        "test_1": ("TestIt", "PASSED", 1.5, None, "1/2"),
        "test_2": ("TestIt", "SKIPPED", 0, "No numba.cuda", "1/2"),
        "test_3": ("TestIt", "FAILED", 2, "it's 1", "2/2"),
    }
    assert parity.by_name("alerts", "detail")["test_3"].endswith("\nAssertionError: it's 1")
    assert parity.rows("select agree_pct from lanes where lane = 'mi350'") == [(50,)]
    assert parity.by_name("gaps", "skip_reason")["test_2"] == "NUMBA"


def test_a_shard_that_the_scripts_lost_is_not_a_gap(parity):
    done = load(parity, sheet([*ROWS[:2], ROWS[3]]), status=3)
    assert "shard 2/2 is absent" in done.stderr
    assert parity.by_name("parity")["test_4"] == "UNKNOWN"
    assert "into a date" in load(parity, sheet().replace("1/2", "02-Jan")).stderr


def test_a_config_that_the_scripts_lost_is_not_compared(parity):
    done = load(parity, sheet([*ROWS, ("test_i", "TestIt", "test_5", "inductor", "MISSED", "", "", "PASSED", "")]))
    assert "every inductor test is MISSED on mi350" in done.stderr
    assert "test_5" not in parity.by_name("parity")


def test_our_own_csv_comes_back_as_it_was(parity, world):
    moved = {Id("default", "distributed.test_d", "TestIt", "test_d3"): PASS}
    run = world.run(world.commit())
    world.add_build(run, CUDA.only(default=3, distributed=1, inductor=1), suite() | moved)
    rocm = suite(a1=SKIP, a2=None, b1=Case(crashes=True), b2=None, i1=FAIL)
    world.add_build(run, MI350, rocm)
    sha = run.commit.sha
    parity.run("ingest", sha, status=3)
    parity.run("report", sha, "--out", "out", status=3)
    parity.run("import", "out/all_tests_status_mi350.csv", "--sha", "copy", "--lane", "mi350", status=3)
    before, after = (parity.by_name("parity", "config, status, cuda_status", sha=each) for each in (sha, "copy"))
    assert after == before and before["test_b2"][1] == "UNKNOWN" and before["test_a2"][1] == "MISSED"


def test_four_gpu_shards_are_told_apart_by_their_total(parity):
    shards = ("1/3", "2/3", "3/3", "1/2", "2/2")
    load(
        parity,
        sheet(
            [
                ("distributed.test_d", "TestIt", f"test_{s}", "distributed", "PASSED", "", "", "PASSED", s)
                for s in shards
            ]
        ),
    )
    assert parity.by_name("verdicts", "shard", lane="mi350") == {f"test_{shard}": shard for shard in shards}
    assert parity.rows("select four_gpu from configs where lane = 'mi350'") == [(1,)]


def test_a_date_places_the_commit_in_the_history(parity):
    load(parity, sheet(), "--date", "2025-03-21T12:00:00+02:00", sha=LATER)
    load(parity, sheet().replace("MISSED", "PASSED"), "--date", "2025-03-14", sha=SHA)
    assert parity.rows("select branch, committed_at from commits where sha = ?", LATER) == [
        ("main", "2025-03-21T10:00:00Z")
    ]
    assert parity.by_name("gaps", "since_sha", sha=LATER) == {"test_2": SHA, "test_4": LATER}
    assert "down 25.00 points" in parity.run("report").stdout
    for sha, date in (("label", "2025-03-14"), (SHA, "03/04/2025"), (SHA, "2999-01-01")):
        load(parity, sheet(), "--date", date, sha=sha, status=2)


def test_it_never_replaces_results_from_ci(parity, world):
    sha = world.trunk(suite(), suite()).commit.sha
    parity.run("ingest", sha)
    before = parity.rows("select * from verdicts"), parity.rows("select * from commits")
    assert "from CI" in load(parity, sheet(), sha=sha, status=1).stderr
    assert "They are kept" in load(parity, sheet(), "--date", "2025-01-01", sha=sha, lane="mi300").stderr
    assert (parity.rows("select * from verdicts where lane != 'mi300'"), parity.rows("select * from commits")) == before


def test_a_subset_lane_does_not_shrink_the_cuda_side_of_others(parity, world):
    run = world.trunk(suite(), suite(b1=SKIP))
    world.add_build(run, NAVI31, suite(a1=SKIP, b1=None, b2=None))
    parity.run("ingest", run.commit.sha)
    parity.run("report", "--out", "out")
    for lane in ("mi350", "navi31"):
        parity.run("import", f"out/all_tests_status_{lane}.csv", "--sha", "copy", "--lane", lane)
    assert parity.rows("select lane, agree_pct from lanes where sha = 'copy' and gaps") == [
        ("mi350", 87.5),
        ("navi31", 50),
    ]


def test_a_label_that_two_shas_begin_with_keeps_its_own_cuda(parity):
    for sha in (SHA, f"{SHA[:-1]}b"):
        load(parity, sheet(), sha=sha, lane="mi300", status=(0, 3))
    load(parity, sheet(ROWS[:2]), sha=SHA[:7], status=(0, 3))
    assert parity.rows("select lane from lanes where sha = ? order by lane", SHA[:7]) == [("cuda",), ("mi350",)]


def test_a_baseline_is_not_taken_for_cuda(parity):
    done = load(parity, sheet(header=NEW.replace("rocm", "1234abcd").replace("cuda", "5678abcd")))
    assert "is a baseline" in done.stderr
    assert parity.rows("select lane from lanes") == [("mi350",)]


@pytest.mark.parametrize(
    ("content", "lane", "said"),
    [
        ("a,b\n1,2\n", "mi350", "no column test_file"),
        ("test_file,test_class,test_name\na,b,c\n", "mi350", "no column status_rocm"),
        (sheet([]), "mi350", "no test result"),
        (sheet(ROWS[:2]).replace("SKIPPED", "OK"), "mi350", "line 3: status_rocm is 'OK'"),
        (sheet(ROWS[:1]).replace("default", ""), "mi350", "line 2: its test_config is blank"),
        (sheet([(*ROWS[0], "more")]), "mi350", "line 2: it has more cells"),
        (sheet(ROWS[:1]), "cuda", "its own cuda side"),
    ],
)
def test_a_file_that_cannot_be_read_changes_nothing(parity, content, lane, said):
    assert said in load(parity, content, lane=lane, status=1).stderr
    assert not parity.db.exists()
