"""A database and triage file of each released format open whole.

Each folder of formats/ holds synthetic data as that format's release wrote it, and the rows that its views gave.
These files are never written again.
"""

import gzip
import json
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from driver import SKIP, suite

from parity.ingest.store import restating
from parity.queries.connection import FORMAT_VERSION

FORMATS = Path(__file__).parents[1] / "formats"
# The columns that name the two sides of a comparison, and their statuses.
COMPARISONS = (
    ("sha_a", "lane_a", "sha_b", "lane_b", "status_a", "status_b"),
    ("sha_a", "lane", "sha_b", "lane", "status_a", "status_b"),
    ("sha", "lane", "base_sha", "base_lane", "status", "base_status"),
)


@pytest.fixture(params=sorted(path.name for path in FORMATS.iterdir()))
def frozen(request):
    return FORMATS / str(request.param)


def views_of(frozen):
    """All but `revisions`, whose text changes whenever a commit is judged again."""
    views = json.loads(gzip.decompress((frozen / "views.json.gz").read_bytes()))
    return {name: view for name, view in views.items() if name != "revisions"}


def assert_same(parity, name, view, corrected=lambda row: False):
    found = parity.rows(f"select {', '.join(view['columns'])} from {name}")
    was, now = (
        Counter(tuple(row) for row in rows if not corrected(dict(zip(view["columns"], row, strict=True))))
        for rows in (as_now_compared(parity, view), found)
    )
    assert was, name
    assert now == was, name


def as_now_compared(parity, view):
    """The old rows, with UNKNOWN for MISSED between two sides that have no test file in common."""
    files = defaultdict(set)
    for *side, file in parity.rows("select distinct sha, lane, config, test_file from verdicts"):
        files[tuple(side)].add(file)
    for values in view["rows"]:
        row = dict(zip(view["columns"], values, strict=True))
        keys = next((keys for keys in COMPARISONS if row.keys() >= set(keys)), None)
        if keys:
            a, b = (files[row[sha], row[lane], row["config"]] for sha, lane in (keys[0:2], keys[2:4]))
            missed = [key for key in keys[4:] if row[key] == "MISSED"]
            if a and b and a.isdisjoint(b) and missed:
                may_be_gap = row.get("status") == "SKIPPED" or row.get("base_status") == "PASSED"
                now = {"change": "unknown", "is_gap": 0, "may_be_gap": int(may_be_gap)}
                row |= dict.fromkeys(missed, "UNKNOWN") | {key: now[key] for key in now.keys() & row.keys()}
        yield list(row.values())


def corrected_since_format_2(row):
    """A failed job whose log the first release read now proves nothing, where its reports' sizes were taken for proof."""
    of_a_red_side = "all_lost" in row and row["lane"] == "mi350" and row["config"] != "inductor"
    return row.get("cause") == "ended_early" or of_a_red_side


def corrected_since_format_1(row):
    """A failed job is now listed as ending early, and hides the file of another lane's import, which it cannot prove
    whole. A pruned commit now stands in a test's history."""
    of_the_import = row.get("test_name") == "test_é" and "mi350" in (
        row.get(key) for key in ("lane", "lane_a", "lane_b")
    )
    return of_the_import or row.get("cause") == "ended_early" or (row.get("cause") == "pruned" and "test_name" in row)


def test_every_view_keeps_its_columns_and_rows(parity, frozen):
    parity.write("parity.db", gzip.decompress((frozen / "database.sqlite.gz").read_bytes()))
    parity.run("commits")
    assert parity.rows("pragma user_version") == [(FORMAT_VERSION,)]
    corrected = {"1": corrected_since_format_1, "2": corrected_since_format_2}.get(frozen.name, lambda row: False)
    for name, view in views_of(frozen).items():
        assert_same(parity, name, view, corrected)
    parity.run("doctor", "--offline", "--all")


def test_an_upgrade_that_stops_at_any_commit_resumes(parity, monkeypatch):
    parity.write("parity.db", gzip.decompress((FORMATS / "1/database.sqlite.gz").read_bytes()))
    publish, done = restating.publish, []

    def stop_at_the_second(db, sha, **options):
        publish(db, sha, **options)
        done.append(sha)
        if len(done) % 2 == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(restating, "publish", stop_at_the_second)
    stops = next(count for count in range(9) if not parity.run("commits", status=(0, 130)).returncode)
    assert stops > 2
    for name, view in views_of(FORMATS / "1").items():
        assert_same(parity, name, view, corrected_since_format_1)


def test_new_commits_join_the_old_history(parity, world, frozen):
    parity.write("parity.db", gzip.decompress((frozen / "database.sqlite.gz").read_bytes()))
    ((first, position),) = parity.rows("select (select sha from commits where pruned), max(position) from commits")
    for _ in range(100):  # use up the ids that the frozen runs and jobs have
        world.run(world.commit(hours=0))
    sha = world.trunk(suite(), suite(a1=SKIP), world.commit("After the upgrade", hours=24 * 365)).commit.sha
    parity.run("ingest", sha)
    assert parity.rows("select position > ? from commits where sha = ?", position, sha) == [(1,)]
    assert parity.by_name("gaps", "since_sha, assignee", sha=sha) == {"test_a1": (first, "linalg-team")}


def test_the_triage_file_loads_into_a_new_database(parity, frozen):
    parity.write("parity-triage.jsonl", (frozen / "triage.jsonl").read_bytes())
    parity.run("triage", "sync")
    assert_same(parity, "triage", views_of(frozen)["triage"])
