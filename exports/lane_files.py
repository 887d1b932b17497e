"""One lane of one commit as JUnit or CSV, on stdout or in files."""

from __future__ import annotations

import json
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from parity.core.errors import ParityError
from parity.core.files import replacing_text
from parity.core.words import short
from parity.exports import junit
from parity.queries.connection import Row, rows
from parity.questions.losses import losses_of, sentences
from parity.questions.scope import commits
from parity.questions.scope.commits import Side
from parity.render.formats import write_csv

_REPORT = "parity-junit.xml"


def write_junit(db: sqlite3.Connection, side: Side, asked: Sequence[str], out: Path | None) -> list[Row]:
    """One report, or in a folder one for each config. Returns what makes those configs incomplete."""
    configs = _configs(db, side, "select config from configs where sha = ? and lane = ? order by config", asked)
    losses = losses_of(db, side, configs)
    if not (out and _is_folder(out)):
        with _opened(out) as file:
            file.writelines(junit.report(db, side, configs, sentences(losses)))
        return losses
    lossy = {
        loss["config"] for loss in rows(db, "select * from losses where sha = :sha and lane = :lane", **side._asdict())
    }
    # `import` takes the config from such a name. As 1 shard of 2, the tests that it lacks stay UNKNOWN.
    paths = {config: out / f"test-{config}-1-{2 if config in lossy else 1}_" / _REPORT for config in configs}
    for config, path in paths.items():
        with _opened(path) as file:
            file.writelines(junit.report(db, side, [config], sentences(losses_of(db, side, [config]))))
    earlier = {path for config in asked or ["*"] for path in out.glob(f"test-{config}-1-[12]_/{_REPORT}")}
    for stale in earlier - {*paths.values()}:
        stale.unlink()
        with suppress(OSError):
            stale.parent.rmdir()
    return losses


def write_results(db: sqlite3.Connection, side: Side, asked: Sequence[str], out: Path | None) -> list[Row]:
    """The `results` view. Its configs are the jobs' own. Returns what makes them incomplete."""
    configs = _configs(db, side, "select distinct config from reports where sha = ? and lane = ? order by 1", asked)
    sql = "select * from results where sha = ? and lane = ? and config in (select value from json_each(?))"
    found = db.execute(sql, (*side, json.dumps(configs)))
    with _opened(out / "results.csv" if out and _is_folder(out) else out) as file:
        write_csv(file, [column[0] for column in found.description], found)
    return [loss for loss in losses_of(db, side) if not asked or loss["job_config"] in asked]


def _configs(db: sqlite3.Connection, side: Side, sql: str, asked: Sequence[str]) -> list[str]:
    if commits.commit(db, side.sha)["pruned"]:
        raise ParityError(f"{short(side.sha)} was pruned, so its results are gone. Ingest it again, or open a backup.")
    if not (stored := [config for (config,) in db.execute(sql, side)]):
        raise ParityError(f"{side} has no results. See why with: parity jobs {short(side.sha)}")
    for config in asked:
        if config not in stored:
            raise ParityError(f"{side} has no config {config}. Give --config one of: {', '.join(stored)}.")
    return [config for config in stored if not asked or config in asked]


def _is_folder(out: Path) -> bool:
    return out.is_dir() if out.exists() else not out.suffix


@contextmanager
def _opened(path: Path | None) -> Iterator[TextIO]:
    """Yields stdout, or a file that appears only once all of it is written."""
    if path is None:
        yield sys.stdout
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing_text(path) as file:
        yield file
