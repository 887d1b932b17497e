"""parity.connect()."""

import inspect
import json
import re
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from driver import SKIP, Parity, suite

import parity as api
from parity.demo.world import MI350
from parity.queries import catalog

PAGE = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
TEST = "test_ops::TestCommonCUDA::test_out_abs_cuda_int64"
WEEK = ("latest~7d", "latest")


@pytest.fixture(scope="module")
def command(demo_db):
    return Parity(demo_db.parent)


@pytest.fixture(scope="module")
def warehouse(demo_db):
    return api.connect(demo_db, warn=False)


@pytest.fixture(scope="module")
def lossy(warehouse):
    """The demo's commit that lost a shard."""
    return warehouse.query("select sha from lanes where not sound")[0]["sha"]


# A method's name, its arguments, and the key of the command's JSON that holds the rows.
QUESTIONS = [
    ("commits", (), {}, None),
    ("report", ("LOSSY",), {}, "lanes"),
    ("digest", (), {"since": "5d", "lane": "mi350"}, "lanes"),
    ("gaps", ("LOSSY",), {"lane": "MI355"}, None),
    ("gaps", (), {"file": "test/test_ops.py", "status": "skipped", "by": "reason"}, None),
    ("diff", ("latest~7d", "LOSSY"), {"lane": "mi350"}, "changes"),
    ("diff", (), {"pr": 1001}, "changes"),
    ("explain", WEEK, {"lane": "mi350"}, "entries"),
    ("explain", WEEK, {"lane": "mi350", "cause": "enabled", "by": "file"}, "details"),
    ("fixes", ("pr/1001",), {}, None),
    ("unskip", (), {"lane": "mi350"}, None),
    ("tests", ("abs int",), {}, None),
    ("why", (TEST, "LOSSY"), {}, None),
    ("history", (TEST,), {"last": 12}, None),
    ("flaky", (), {"config": "distributed"}, None),
    ("slow", (), {"since": "latest~7d", "ratio": 1, "seconds": 1}, None),
    ("jobs", ("LOSSY",), {}, None),
    ("losses", ("LOSSY",), {}, None),
    ("incidents", ("latest~4d",), {}, None),
]


@pytest.mark.parametrize(("name", "arguments", "options", "key"), QUESTIONS)
def test_a_method_answers_as_its_command_does(command, warehouse, lossy, name, arguments, options, key):
    arguments = [lossy if each == "LOSSY" else each for each in arguments]
    answer = getattr(warehouse, name)(*arguments, **options)
    words = [name, *arguments, *(f"--{option}={value}" for option, value in options.items())]
    done = command.run(*words, "--format=json", status=0 if answer.complete else 3)
    printed = json.loads(done.stdout)
    assert answer and answer == (printed[key] if key else printed)
    assert not key or answer.summary.items() <= printed.items()
    assert [notice.text for notice in answer.notices if notice.is_warning and notice.text not in done.stderr] == []


def test_rows_load_into_pandas_as_they_are(warehouse):
    pandas = pytest.importorskip("pandas")
    gaps = warehouse.gaps(lane=["mi350", "mi300"])
    frame = pandas.DataFrame(gaps)
    assert (list(frame.columns), len(frame), set(frame["lane"])) == (gaps.columns, len(gaps), {"mi350", "mi300"})
    none = warehouse.gaps(file="no_such_file")
    assert list(pandas.DataFrame(none, columns=none.columns)["lane"]) == []


def test_lost_evidence_is_a_warning_at_the_callers_line(demo_db, lossy):
    with api.connect(demo_db) as warehouse:
        with warnings.catch_warnings(action="error"):
            assert warehouse.gaps("latest~0m").complete
        for ask in (
            lambda: warehouse.gaps(lossy),
            lambda: warehouse.query("select count(*) from gaps where sha = :sha", sha=lossy[:7]),
        ):
            with pytest.warns(api.IncompleteWarning, match="UNKNOWN") as caught:
                assert not ask().complete
            assert (caught[0].filename, caught[0].message.notice.sha) == (__file__, lossy)
        with pytest.warns(api.ParityWarning, match="PR run"):
            assert warehouse.gaps("pr/1001").complete


def test_sql_takes_the_names_that_commands_take(warehouse):
    sql = "select status, cuda_status as status from parity where sha = :sha and lane = :lane and is_gap and status = :status"
    found = warehouse.query(sql, sha="latest", lane="GFX950", status="skipped")
    assert (
        found
        == [{"status": "SKIPPED", "status_2": "PASSED"}] * len(warehouse.gaps(lane="mi350", status="skipped"))
        != []
    )
    assert warehouse.query("select :parent_sha", parent_sha="a" * 40).notices == []
    pattern = warehouse.query("select distinct lane from lanes where lane like :lane", lane="mi3%")
    assert len(pattern) == 2 and "as they were given" in pattern.notices[0].text


def test_saved_queries_with_blank_lanes_cover_every_shared_lane(warehouse):
    a, b = (warehouse.gaps(name, lane="mi300").commit["sha"][:8] for name in WEEK)
    for name in ("new_gaps", "ledger_tests"):
        each = [row for lane in ("mi300", "mi350") for row in warehouse.query(name, sha_a=a, sha_b=b, lane_b=lane)]
        assert warehouse.query(name, sha_a=a, sha_b=b) == each != []
    said = warehouse.query("new_gaps", sha_a=a, sha_b=b).notices
    assert any("has navi31, preview, so that is not compared" in notice.text for notice in said)
    assert warehouse.query("find_tests", fragment=f"FAILED CONSISTENTLY: {TEST}")[0] == warehouse.tests(TEST)[0]
    assert (
        warehouse.query("count_against_a_baseline") == warehouse.query("count_against_a_baseline", lane="mi350") != []
    )
    slowed = warehouse.query("slow_files", before=a, lane="mi355", ratio=1, seconds=1)
    assert (
        [row["test_file"] for row in slowed]
        == [row["test_file"] for row in warehouse.slow(since=a, lane="mi350", ratio=1, seconds=1)]
        != []
    )


@pytest.mark.parametrize("query", catalog.saved_queries(), ids=lambda query: query.name)
def test_every_saved_query_runs(warehouse, query):
    earlier = {"sha_a": "latest~7d"} if "sha_a" in query.parameters else {}
    assert warehouse.query(query.name, **earlier).columns


@pytest.mark.parametrize(
    ("ask", "error", "says"),
    [
        (lambda w: w.gaps("nope"), api.NotFound, "no commit nope"),
        (lambda w: w.gaps(lane="mi999"), api.NotFound, "The lanes are"),
        (lambda w: w.gaps(colour="red"), api.ParityError, "no filter colour"),
        (lambda w: w.gaps(by="colour"), api.ParityError, "colour"),
        (lambda w: w.fixes(by="colour"), api.ParityError, "colour"),
        (lambda w: w.diff("latest"), api.ParityError, "two commits"),
        (lambda w: w.diff(pr=10**21), api.NotFound, "no PR"),
        (lambda w: w.diff(pr="5"), api.ParityError, "as an int"),
        (lambda w: w.gaps(7), api.NotFound, "no PR 7"),
        (lambda w: w.gaps(None, lane=""), api.NotFound, "is blank"),
        (lambda w: w.query("attach ':memory:' as other"), api.ParityError, "too many attached"),
        (lambda w: w.flaky(last=0), api.ParityError, "1 or more"),
        (lambda w: w.explain(*WEEK, lane="mi350", cause="gremlins"), api.ParityError, "is not one of"),
        (lambda w: w.query("new_gap"), api.NotFound, "new_gaps"),
        (lambda w: w.query("new_gaps"), api.ParityError, "Give sha_a"),
        (lambda w: w.query("flaky_tests", lanes="mi350"), api.ParityError, "Its parameters are"),
        (lambda w: w.query("select :n", n=10**21), api.ParityError, "too large"),
        (lambda w: w.query("select nothing_here from gaps"), api.ParityError, "no such column"),
        (lambda w: w.query("delete from _commits"), api.ParityError, "readonly"),
    ],
)
def test_a_mistake_is_an_error_that_names_the_way_out(warehouse, ask, error, says):
    with pytest.raises(error, match=says):
        ask(warehouse)


def test_an_open_warehouse_sees_later_ingests_from_any_thread(parity, world, monkeypatch):
    monkeypatch.setenv("PARITY_DB", str(parity.db))
    with pytest.raises(api.ParityError, match="no database"):
        api.connect()
    assert not parity.db.exists()
    parity.run("ingest", world.trunk(suite(), suite()).commit.sha)
    with api.connect() as warehouse, ThreadPoolExecutor(1) as thread:
        assert warehouse.gaps() == []
        run = world.trunk(suite(), suite(a1=SKIP))
        parity.run("ingest", run.commit.sha)
        (gap,) = thread.submit(warehouse.gaps).result()
        assert warehouse.why(gap["test_name"], lane="mi350")[0]["job_id"] == run.job(MI350, "default").id
    with pytest.raises(api.ParityError, match="closed"):
        warehouse.gaps()


def test_triage_that_is_not_loaded_yet_is_a_warning(parity, world):
    parity.run("ingest", world.trunk(suite(), suite(a1=SKIP)).commit.sha)
    parity.run("backup", "before.db")
    parity.run("triage", "set", "test_a1", "--assignee", "someone")
    (parity.folder / "parity-triage.jsonl").rename(parity.folder / "before-triage.jsonl")
    with pytest.warns(api.ParityWarning, match="1 edit not loaded"):
        assert api.connect(parity.folder / "before.db").gaps()[0]["assignee"] is None


def test_importing_parity_loads_next_to_nothing(demo_db):
    script = """
import sys, parity
assert [name for name in sys.modules if name.startswith(("parity.", "sqlite3"))] == ["parity.core", "parity.core.words"]
parity.connect(sys.argv[1]).diff("latest~7d", "latest")
assert not {"typer", "requests", "datasette", "rich", "sqlite_utils", "jinja2", "pandas"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, demo_db], check=True)


def test_the_page_names_every_public_name_and_argument():
    assert [name for name in api.__all__ if getattr(api, name) and f"parity.{name}" not in PAGE] == [
        "Warehouse",
        "__version__",
    ]
    listed = {name: re.findall(r"\w+", given) for name, given in re.findall(r"(?m)^\| `(\w+)\((.*?)\)`", PAGE)}
    methods = {name: each for name, each in vars(api.Warehouse).items() if name[0] != "_" and name != "close"}
    assert listed == {name: list(inspect.signature(each).parameters)[1:] for name, each in methods.items()}


def test_the_pages_examples_run(demo_db, monkeypatch):
    pytest.importorskip("pandas")
    monkeypatch.setenv("PARITY_DB", str(demo_db))
    names = {}
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", PAGE)), names)
    assert all(names[name] for name in ("gaps", "changes", "by_reason", "statuses", "by_file", "opened"))
