"""Options that several commands share."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from parity.core.errors import Exit, ParityError
from parity.questions.notices import Notice
from parity.questions.scope.commits import duration
from parity.questions.scope.scopes import LISTING, choose
from parity.render.document import Document
from parity.render.printing import Format, print_document, print_notices

if TYPE_CHECKING:
    from parity.api.warehouse import Warehouse


Db = Annotated[Path, typer.Option("--db", envvar="PARITY_DB", metavar="PATH", help="The database file.")]
FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="Only table may shorten its output.")
]
Lanes = Annotated[list[str] | None, typer.Option("--lane", metavar="LANE", help="Only this lane. Repeatable.")]
Configs = Annotated[list[str] | None, typer.Option("--config", metavar="CONFIG", help="Only this config. Repeatable.")]
OneLane = Annotated[
    str | None, typer.Option("--lane", metavar="LANE", help="Needed when the commit has several besides cuda.")
]
CommitArgument = Annotated[
    str, typer.Argument(metavar="COMMIT", help="A SHA or its start, a label, a branch, pr/N, latest or latest~7d.")
]
Repo = Annotated[
    str | None,
    typer.Option("--repo", metavar="OWNER/NAME", help="The repository. Default: the database's, else pytorch/pytorch."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")]
NoLogs = Annotated[bool, typer.Option("--no-logs", help="Skip job logs. Crashes in green jobs then go unseen.")]


@contextmanager
def reading_option(option: str | None = None) -> Iterator[None]:
    """Turns a refusal inside it into a usage error that names the option."""
    try:
        yield
    except (ParityError, ValueError) as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


def length_of_time(text: str, option: str) -> timedelta:
    with reading_option(option):
        return duration(text)


def whole_commit(db: sqlite3.Connection, name: str, lanes: Sequence[str] | None = None) -> str:
    """Returns the SHA of a commit that is taken with all its lanes. `latest` must be sound for `lanes`."""
    scope = choose(db, LISTING, name, lanes)
    if scope.name != name:
        raise ParityError(f"{name} names a lane, but a whole commit is needed here. Give {scope.name} alone.")
    return scope.sha


def warehouse(db: Path, triage_file: Path | None = None) -> Warehouse:
    """Returns a warehouse that does not warn, since a command prints an answer's notices itself."""
    from parity.api.warehouse import Warehouse  # a diff starts sooner without the other questions

    return Warehouse(db, warn=False, triage_file=triage_file)


def finish(incomplete: bool = False, tripped: bool = False) -> NoReturn:
    raise typer.Exit(Exit.GATE if tripped else Exit.INCOMPLETE if incomplete else Exit.DONE)


def conclude(notices: Sequence[Notice]) -> NoReturn:
    """Print an answer's notices, and exit with the status that they call for."""
    print_notices(notices)
    finish(any(notice.incomplete for notice in notices))


def show(document: Document, format: str, max_bytes: int | None = None) -> NoReturn:
    """Prints an answer and its notices, and exits with the status that they call for."""
    print_document(document, format, max_bytes)
    finish(any(notice.incomplete for notice in document.notices))
