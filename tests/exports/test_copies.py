"""What holds for both `parity export --format parquet` and `parity push`."""

from collections import Counter
from datetime import timedelta

import pytest
from copies import ingest, lossy_run
from driver import SKIP, case, junit, suite


@pytest.fixture(params=["folder", pytest.param("clickhouse", marks=pytest.mark.slow)])
def copy(request):
    return request.getfixturevalue(request.param)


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
