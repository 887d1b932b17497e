"""`parity export --format parquet` and `parity push`: what holds for both, then what holds for each."""

import json
import re
import shutil
import threading
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from itertools import product

import pytest
from clickhouse_server import PASSWORD, USER, Server
from driver import FAIL, SKIP, Case, Id, Parity, case, junit, suite

from parity.core.words import CHANGES, STATUSES
from parity.demo.world import CUDA, MI350, NAVI31
from parity.exports.copying import PUBLIC

TABLES = [table.name for table in PUBLIC]


class Copy:
    apart = False  # each send is a process of its own, so that several can run at once

    def send(self, parity, *args, status=0):
        return (parity.spawn if self.apart else parity.run)(*self.command, *args, status=status)

    def written(self, parity, *args):
        return int(self.send(parity, *args).stdout.split()[0])

    def assert_equals(self, parity, tables=TABLES):
        for table in tables:
            assert Counter(self.rows(table)) == Counter(parity.rows(f"select * from {table}")), table


class Folder(Copy):
    def __init__(self, path):
        self.parquet = pytest.importorskip("pyarrow.parquet", reason="needs the parquet extra")
        self.path, self.command = path, ("export", "--format", "parquet", "--out", path)

    def rows(self, table):
        return [tuple(row.values()) for row in self.parquet.read_table(self.path / table).to_pylist()]

    def files(self):
        return {path.relative_to(self.path): path.stat().st_ino for path in self.path.rglob("*.parquet")}


class Database(Copy):
    def __init__(self, server, session):
        self.server, self.session, self.name = server, session, f"db-{uuid.uuid4().hex}"
        self.command = ("push", f"{server.url}/{self.name}")

    def send(self, parity, *args, status=0):
        parity.env = {"CLICKHOUSE_USER": USER, "CLICKHOUSE_PASSWORD": PASSWORD} | parity.env
        return super().send(parity, *args, status=status)

    def query(self, sql):
        self.session.query(f"use `{self.name}`")
        return [tuple(json.loads(line)) for line in self.session.query(sql, "JSONCompactEachRow").bytes().splitlines()]

    def rows(self, table):
        return self.query(f"select * from {table}")


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    pytest.importorskip("clickhouse_connect", reason="needs the clickhouse extra")
    chdb = pytest.importorskip("chdb", reason="needs ClickHouse's embedded engine: pip install chdb")
    path = str(tmp_path_factory.mktemp("clickhouse"))
    session = chdb.connect(path)
    session.query("set output_format_json_quote_64bit_integers = 0")
    yield path, session
    session.close()


@pytest.fixture
def clickhouse(engine):
    with Server(engine[0]) as server:
        database = Database(server, engine[1])
        yield database
        server.shutdown()
    engine[1].query("use default")
    engine[1].query(f"drop database if exists `{database.name}`")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "copy")


@pytest.fixture(params=["folder", pytest.param("clickhouse", marks=pytest.mark.slow)])
def copy(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def other(parity, fake):
    """A second machine."""
    (parity.folder / "other").mkdir()
    machine = Parity(parity.folder / "other")
    machine.env |= fake.environment
    return machine


def ingest(parity, *runs, status=0):
    parity.run("ingest", *(run.commit.sha for run in runs), status=status)


def lossy_run(world):
    """A run that lacks a shard's reports, and a function that gives them back."""
    run = world.trunk(suite(), suite(a1=SKIP, b1=FAIL))
    job = run.job(MI350, "default", 2)
    reports = job.on_s3
    job.lose_reports()
    return run, lambda: setattr(job, "on_s3", reports)


def assert_same_diffs(parity, clickhouse, pairs, columns=None):
    mine = Counter()
    for pair in pairs:
        mine.update(parity.rows("select * from commit_diff where sha_a = ? and sha_b = ?", *pair))
    listed = ", ".join(map(repr, pairs))
    theirs = clickhouse.query(f"select * from commit_diff where (sha_a, sha_b) in ({listed})")
    uneven = Counter(row[:columns] for row in theirs)
    uneven.subtract(row[:columns] for row in mine.elements())
    # Only the rows that differ, since pytest takes many minutes to explain two large counters.
    assert not [(row, count) for row, count in uneven.items() if count][:10]
    return mine


def test_only_what_is_new_healed_triaged_or_restated_is_written(parity, world, copy):
    older, first = world.trunk(suite(), suite(a1=SKIP)), world.trunk(suite(), suite(a1=SKIP))
    lossy, heal = lossy_run(world)
    ingest(parity, first)
    assert copy.written(parity) == 1
    ingest(parity, lossy, status=3)
    assert [copy.written(parity), copy.written(parity)] == [1, 0]
    copy.assert_equals(parity)
    heal()
    ingest(parity, lossy)
    assert copy.written(parity) == 1
    copy.assert_equals(parity)
    ingest(parity, older)  # the later commits' gap is now older
    assert copy.written(parity) == 3
    copy.assert_equals(parity)
    parity.write("sheet.csv", "test_file,test_class,test_name,assignee\ntest_a,TestIt,test_a1,linalg-team\n")
    parity.run("triage", "import", "sheet.csv")
    assert copy.written(parity) == 3
    copy.assert_equals(parity)
    parity.run(
        "rules", "load", parity.write("rules.toml", 'excluded_files = ["test_a"]\n[aliases]\nmi350 = "renamed"\n')
    )
    assert copy.written(parity) == 3
    copy.assert_equals(parity)


def test_a_pruned_commit_never_replaces_a_fuller_copy(parity, world, copy):
    world.clock -= timedelta(days=100, hours=world.clock.hour)
    runs = [world.trunk(suite(), suite(a1=SKIP)) for _ in range(3)]
    ingest(parity, *runs)
    copy.send(parity, runs[0].commit.sha, runs[2].commit.sha)
    verdicts = Counter(copy.rows("verdicts"))
    parity.run("prune", "--older-than", "90d", "--yes")
    assert "was pruned" in parity.run("export", runs[0].commit.sha, "--format", "junit", status=1).stderr
    assert "was pruned" in parity.run("shards", runs[0].commit.sha, status=1).stderr
    assert copy.written(parity) == 1
    assert "1 commit pruned here kept the fuller copy" in copy.send(parity, "--force").stderr
    assert Counter(copy.rows("verdicts")) == verdicts
    copy.assert_equals(parity, ["parity_summary"])


def test_a_machine_with_less_evidence_does_not_replace_more(parity, other, world, copy):
    run, heal = lossy_run(world)
    ingest(other, run, status=3)
    heal()
    ingest(parity, run)
    copy.send(parity)
    assert "fuller or newer" in copy.send(other).stderr
    copy.assert_equals(parity)
    assert copy.written(other, "--force") == 1
    copy.assert_equals(other)


def test_a_new_database_with_the_same_label_replaces_the_copy(parity, copy):
    for names in (["test_x", "test_y"], ["test_z"]):
        for file in parity.folder.glob("parity.db*"):
            file.unlink()
        parity.write("r.xml", junit(*map(case, names)))
        for label in ("../my 'run' %s\\", "../MY 'run' %s\\"):
            parity.run("import", "r.xml", "--sha", label, "--lane", "box")
        assert [copy.written(parity), copy.written(parity)] == [2, 0]
        copy.assert_equals(parity)


def test_another_repository_is_refused(parity, other, world, copy):
    run = world.trunk(suite(), suite())
    ingest(parity, run)
    copy.send(parity)
    world.repo = "example/fork"
    other.run("ingest", run.commit.sha, "--repo", world.repo)
    assert "is from pytorch/pytorch" in copy.send(other, status=1).stderr


@pytest.mark.parametrize(
    ("module", "extra", "args"),
    [
        ("pyarrow", "parquet", ("export", "--format", "parquet", "--out", "out")),
        ("clickhouse_connect", "clickhouse", ("push", "http://127.0.0.1:9")),
    ],
)
def test_a_missing_library_names_its_extra(demo, module, extra, args):
    demo.env["PYTHONPATH"] = str(demo.write(f"hidden/{module}.py", "raise ImportError('not installed')").parent)
    assert f"pip install '.[{extra}]'" in demo.spawn(*args, status=1).stderr


@pytest.mark.slow
def test_parquet_holds_the_demos_rows_and_mends_only_what_is_broken(demo, folder):
    folder.send(demo)
    before = folder.files()
    assert len(before) == len(TABLES) * len(demo.rows("select * from commits"))
    gone, cut = sorted((folder.path / "verdicts").iterdir())[:2]
    gone.unlink()
    cut.write_bytes(cut.read_bytes()[:100])
    assert folder.written(demo) == 2
    assert {path.parent.name for path, inode in folder.files().items() if before[path] != inode} <= {
        "verdicts",
        "commits",
    }
    folder.assert_equals(demo)


def test_an_export_that_stopped_halfway_is_finished_by_the_next(parity, world, folder):
    run, heal = lossy_run(world)
    ingest(parity, run, status=3)
    folder.send(parity)
    heal()
    ingest(parity, run)
    shutil.move(folder.path / "parity", folder.path / "aside")
    (folder.path / "parity").touch()
    folder.send(parity, status=1)
    assert not any((folder.path / "commits").iterdir())
    (folder.path / "parity").unlink()
    shutil.move(folder.path / "aside", folder.path / "parity")
    assert folder.written(parity) == 1
    folder.assert_equals(parity)


@pytest.mark.slow
def test_clickhouse_gives_the_demos_rows(demo, clickhouse):
    clickhouse.send(demo)
    clickhouse.assert_equals(demo)
    shas = [sha for (sha,) in demo.rows("select sha from commits where branch is not 'nightly'")]
    nightlies = [sha for (sha,) in demo.rows("select sha from commits where branch = 'nightly'")]
    assert demo.rows("select 1 from commits where not complete")
    assert assert_same_diffs(demo, clickhouse, list(product(shas, shas)))
    # ClickHouse has no skip lists, so beside a nightly it agrees on the tests and statuses, but not on `change`.
    pairs = [*product(shas + nightlies, nightlies), *product(nightlies, shas)]
    assert assert_same_diffs(demo, clickhouse, pairs, columns=9)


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


@pytest.mark.parametrize(("times", "said"), [(0, "No space left"), (2, "but 16 were sent")])
@pytest.mark.slow
def test_a_push_that_fails_or_lands_twice_shows_nothing_and_is_swept(parity, world, clickhouse, times, said):
    run, heal = lossy_run(world)
    ingest(parity, run, status=3)
    clickhouse.send(parity)
    before = {table: Counter(clickhouse.rows(table)) for table in TABLES}
    heal()
    ingest(parity, run)
    clickhouse.server.on_insert = lambda statement: times if re.search(r"\b_verdicts", statement) else 1
    assert said in clickhouse.send(parity, status=1).stderr
    assert {table: Counter(clickhouse.rows(table)) for table in TABLES} == before
    clickhouse.server.on_insert = lambda statement: 1
    assert clickhouse.written(parity) == 1
    assert clickhouse.query("select uniqExact(load) from _results") == [(3,)]
    clickhouse.query(
        "alter table _pushes update pushed_at = pushed_at - interval 2 day where 1 settings mutations_sync = 1"
    )
    assert clickhouse.written(parity) == 0
    clickhouse.assert_equals(parity)
    for table in TABLES:
        assert len(clickhouse.rows(f"_{table}")) == len(clickhouse.rows(table))


@pytest.mark.slow
def test_a_push_that_is_killed_halfway_shows_nothing_and_the_next_finishes_it(parity, world, clickhouse):
    ingest(parity, world.trunk(suite(), suite(a1=SKIP)))
    parity.env |= {"CLICKHOUSE_USER": USER, "CLICKHOUSE_PASSWORD": PASSWORD}

    def kill(statement):
        if re.search(r"\b_parity\b", statement):
            process.kill()
        return 1

    clickhouse.server.on_insert = kill
    with parity.start(*clickhouse.command) as process:
        assert process.wait() == -9
    assert clickhouse.rows("_verdicts") and not any(map(clickhouse.rows, TABLES))
    clickhouse.server.on_insert = lambda statement: 1
    assert [clickhouse.written(parity), clickhouse.written(parity)] == [1, 0]
    clickhouse.assert_equals(parity)


@pytest.mark.slow
def test_when_two_machines_race_the_fuller_copy_wins_whole(parity, other, world, clickhouse):
    run, heal = lossy_run(world)
    ingest(other, run, status=3)
    heal()
    ingest(parity, run)
    clickhouse.apart, overtaken = True, threading.Event()

    def overtake(statement):
        if re.search(r"\b_verdicts", statement) and not overtaken.is_set():
            overtaken.set()
            clickhouse.send(parity)
        return 1

    clickhouse.server.on_insert = overtake
    clickhouse.send(other)
    assert clickhouse.query("select count() from _pushes where done") == [(2,)]
    clickhouse.assert_equals(parity)


@pytest.mark.slow
def test_two_machines_push_their_own_commits_to_a_new_database_at_once(parity, other, world, clickhouse):
    runs = [world.trunk(suite(), suite()), world.trunk(suite(), suite(a1=FAIL))]
    ingest(parity, runs[0])
    ingest(other, runs[1])
    clickhouse.apart = True
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(clickhouse.written, (parity, other))) == [1, 1]
    ingest(parity, runs[1])
    clickhouse.assert_equals(parity, ["verdicts", "parity", "parity_summary"])
    assert assert_same_diffs(parity, clickhouse, [tuple(run.commit.sha for run in runs)])


@pytest.mark.slow
def test_a_push_adds_what_an_older_layout_lacks_and_leaves_other_tables_alone(parity, world, clickhouse):
    ingest(parity, world.trunk(suite(), suite()))
    clickhouse.send(parity)
    clickhouse.server.statements.clear()
    clickhouse.send(parity)
    assert not [sql for sql in clickhouse.server.statements if re.match(r"create|alter|insert|delete", sql, re.I)]
    clickhouse.query("alter table _verdicts drop column detail, modify comment 'Made by parity push. 0'")
    clickhouse.query("create or replace view verdicts as (select 1) comment 'Made by parity push. 0'")
    clickhouse.send(parity)
    clickhouse.assert_equals(parity)
    clickhouse.query("create or replace table jobs (mine Int8) engine = Memory")
    assert "jobs exists, and parity did not make it" in clickhouse.send(parity, status=1).stderr


@pytest.mark.slow
def test_the_password_is_never_printed(demo, clickhouse):
    demo.env["CLICKHOUSE_PASSWORD"] = "wrong-pa55"
    said = [clickhouse.send(demo, status=1).stderr, demo.run("push", "http://127.0.0.1:9", status=1).stderr]
    assert "Authentication failed" in said[0]
    for url in (
        "http://me:wrong-pa55@127.0.0.1:9",
        "http://127.0.0.1:9/?password=wrong-pa55",
        "http://127.0.0.1:wrong-pa55",
    ):
        said.append(demo.run("push", url, status=1).stderr)
    assert all("pa55" not in text and text.count("\n") == 1 for text in said), said


@pytest.mark.slow
def test_push_to_the_embedded_engine(parity, world, engine):
    ingest(parity, world.trunk(suite(), suite()))
    assert [parity.spawn("push", f"chdb://{parity.folder}/engine").stdout[0] for _ in range(2)] == ["1", "0"]


@pytest.mark.slow
def test_a_push_takes_no_count_from_a_stale_replica(parity, world, clickhouse):
    def answer(body, parameters, fresh=clickhouse.server.answer):
        stale = b"select count()" in body or "select count()" in parameters.get("query", "")
        return b"0\n" if stale and parameters.get("select_sequential_consistency") != "1" else fresh(body, parameters)

    ingest(parity, world.trunk(suite(), suite()))
    clickhouse.server.answer = answer
    assert clickhouse.written(parity) == 1
