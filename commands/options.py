"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from parity.core.errors import Exit
from parity.questions.notices import Notice
from parity.questions.scope.commits import LARGEST_NUMBER, duration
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
CommitArgument = Annotated[
    str, typer.Argument(metavar="COMMIT", help="A SHA or its start, a label, a branch, pr/N, latest or latest~7d.")
]
Repo = Annotated[
    str | None,
    typer.Option("--repo", metavar="OWNER/NAME", help="The repository. Default: the database's, else pytorch/pytorch."),
]
Pr = Annotated[
    int | None, typer.Option("--pr", min=1, max=LARGEST_NUMBER, metavar="N", help="A pull request's number.")
]
NoLogs = Annotated[bool, typer.Option("--no-logs", help="Skip job logs. Crashes in green jobs then go unseen.")]


def length_of_time(text: str, option: str) -> timedelta:
    try:
        return duration(text)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


def warehouse(db: Path, triage_file: Path | None = None) -> Warehouse:
    """A command prints an answer's notices itself."""
    from parity.api.warehouse import Warehouse  # a diff starts sooner without the other questions

    return Warehouse(db, warn=False, triage_file=triage_file)


def finish(incomplete: bool = False, tripped: bool = False) -> NoReturn:
    raise typer.Exit(Exit.GATE if tripped else Exit.INCOMPLETE if incomplete else Exit.DONE)


def conclude(notices: Sequence[Notice], tripped: bool = False) -> NoReturn:
    """Print an answer's notices, and exit with the status that they call for."""
    print_notices(notices)
    finish(any(notice.incomplete for notice in notices), tripped)


def show(document: Document, format: str, max_bytes: int | None = None) -> NoReturn:
    """Prints an answer and its notices, and exits with the status that they call for."""
    print_document(document, format, max_bytes)
    finish(any(notice.incomplete for notice in document.notices))
