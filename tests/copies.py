"""A Parquet folder and a ClickHouse database that tests send to and read back alike."""

import json
import uuid
from collections import Counter

import pytest
from clickhouse_server import PASSWORD, USER
from driver import FAIL, SKIP, suite

from parity.demo.world import MI350
from parity.exports.copying import PUBLIC


class Copy:
    apart = False  # each send is a process of its own, so that several can run at once

    def send(self, parity, *args, status=0):
        return (parity.spawn if self.apart else parity.run)(*self.command, *args, status=status)

    def written(self, parity, *args):
        return int(self.send(parity, *args).stdout.split()[0])

    def assert_equals(self, parity, tables=PUBLIC):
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


def ingest(parity, *runs, status=0):
    parity.run("ingest", *(run.commit.sha for run in runs), status=status)


def lossy_run(world):
    """A run that lacks a shard's reports, and a function that gives them back."""
    run = world.trunk(suite(), suite(a1=SKIP, b1=FAIL))
    job = run.job(MI350, "default", 2)
    reports = job.on_s3
    job.lose_reports()
    return run, lambda: setattr(job, "on_s3", reports)


def assert_same_diffs(parity, clickhouse, pairs):
    mine = Counter()
    for pair in pairs:
        mine.update(parity.rows("select * from commit_diff where sha_a = ? and sha_b = ?", *pair))
    listed = ", ".join(map(repr, pairs))
    theirs = clickhouse.query(f"select * from commit_diff where (sha_a, sha_b) in ({listed})")
    uneven = Counter(theirs)
    uneven.subtract(mine)
    # Only the rows that differ, since pytest takes many minutes to explain two large counters.
    assert not [(row, count) for row, count in uneven.items() if count][:10]
    return mine
