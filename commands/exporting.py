"""`parity export` and `parity push`."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from parity.commands.options import Configs, Db, OneLane, conclude, finish, whole_commit
from parity.core import terminal
from parity.core.errors import ParityError
from parity.core.files import DEFAULT_DB
from parity.core.progress import Bar
from parity.exports import lane_files
from parity.exports.copying import Destination, copy
from parity.ingest.database import reading
from parity.questions import notices
from parity.questions.scope import commits
from parity.questions.scope.scopes import ONE_LANE, choose
from parity.render.wording import heading


class ExportFormat(StrEnum):
    JUNIT = "junit"
    CSV = "csv"
    PARQUET = "parquet"


Force = Annotated[
    bool,
    typer.Option("--force", help="Write every table again, even over a fuller or newer copy. Never a pruned commit."),
]


def export(
    format: Annotated[
        ExportFormat,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="junit: a lane's verdicts. csv: its every result. parquet: the public rows of every lane.",
        ),
    ],
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="COMMIT", help="For junit and csv one, by default latest. For parquet, by default all."),
    ] = None,
    lane: OneLane = None,
    config: Configs = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="PATH", help="A file, or a folder (a name with no suffix). Default: stdout."),
    ] = None,
    force: Force = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Write results as merged JUnit, CSV or Parquet."""
    if out and db.exists() and out.exists() and out.samefile(db):
        raise typer.BadParameter("that is the database", param_hint="--out")
    if format == ExportFormat.PARQUET:
        if not out or lane or config:
            raise typer.BadParameter("parquet needs --out DIR, and takes no --lane or --config")
        with _extra("parquet"):
            from parity.exports.parquet import ParquetFolder

        with reading(db) as connection:
            shas = [whole_commit(connection, name) for name in names or ()]
            _copy(connection, ParquetFolder(connection, out), str(out), shas, force)
        return
    if len(names or ()) > 1 or force:
        raise typer.BadParameter(f"{format} takes one COMMIT, and no --force")
    with reading(db) as connection:
        scope = choose(connection, ONE_LANE, names[0] if names else None, [lane] if lane else [])
        side = scope.side
        terminal.note(f"{side.lane} at {heading(commits.commit(connection, side.sha))}")
        write = lane_files.write_junit if format == ExportFormat.JUNIT else lane_files.write_results
        losses = write(connection, side, config or [], out)
        said = notices.of_names(connection, scope) + notices.of_commit(connection, scope.sha, scope.lanes)
        conclude(said + notices.of_losses(losses))


def push(
    url: Annotated[
        str, typer.Argument(metavar="URL", help="https://HOST:8443/DATABASE. The database defaults to parity.")
    ],
    names: Annotated[list[str] | None, typer.Argument(metavar="COMMIT", help="Default: every commit.")] = None,
    force: Force = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Load what is new or changed into ClickHouse, as CLICKHOUSE_USER with CLICKHOUSE_PASSWORD."""
    with _extra("clickhouse"):
        from parity.exports.clickhouse import ClickHouse, address_of, connected

    address = address_of(url)
    with reading(db) as connection:
        shas = [whole_commit(connection, name) for name in names or ()]
        with connected(address) as client:
            server = ClickHouse(connection, client)
            _copy(connection, server, address.shown, shas, force)
            server.sweep()


def _copy(db: sqlite3.Connection, destination: Destination, where: str, shas: list[str], force: bool) -> None:
    for sha in shas:
        terminal.note(heading(commits.commit(db, sha)))
    with Bar() as bar:
        outcome = copy(db, destination, shas, force, bar.step)
    print(terminal.one_line(outcome.summary(where)))
    for note in outcome.notes():
        terminal.note(note)
    for warning in outcome.warnings():
        terminal.warn(warning)
    if outcome.unfinished:
        finish(incomplete=True)


@contextmanager
def _extra(name: str) -> Iterator[None]:
    """Turns a failed import inside it into an error that says which extra to install."""
    try:
        yield
    except ImportError as error:
        raise ParityError(
            f"this needs the {name} extra ({error}). In parity's source folder, run: pip install '.[{name}]'"
        ) from None
