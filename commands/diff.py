"""`parity diff`."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer

from parity.commands.options import Configs, Db, FormatOption, Lanes, finish, warehouse
from parity.core import terminal
from parity.core.files import DEFAULT_DB
from parity.core.words import plural
from parity.questions.diff import GATES
from parity.questions.scope.commits import LARGEST_NUMBER
from parity.render.changes import MOST_SHOWN, diff_document
from parity.render.printing import Format, print_document

Gate = StrEnum("Gate", list(GATES))  # type: ignore[misc]


def diff(
    before: Annotated[str | None, typer.Argument(metavar="A", help="Before: COMMIT or COMMIT@lane.")] = None,
    after: Annotated[str | None, typer.Argument(metavar="B", help="After: COMMIT or COMMIT@lane.")] = None,
    pr: Annotated[
        int | None,
        typer.Option("--pr", min=1, max=LARGEST_NUMBER, metavar="N", help="Compare a stored PR with its base."),
    ] = None,
    lane: Lanes = None,
    config: Configs = None,
    fail_on: Annotated[list[Gate] | None, typer.Option("--fail-on", help="Exit 4 on this change. Repeatable.")] = None,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Show the tests whose status differs between two commits or lanes."""
    if (pr and before) or not (pr or after):
        raise typer.BadParameter("give A and B, or --pr")
    top = MOST_SHOWN if format == Format.TABLE else None
    result = warehouse(db).diff(before, after, pr=pr, lane=lane, config=config, fail_on=fail_on, top=top).details
    print_document(diff_document(result), format)
    for gate, count in result.tripped.items():
        terminal.error(f"--fail-on {gate}: {plural(count, 'test')}")
    finish(not result.complete, tripped=bool(result.tripped))
