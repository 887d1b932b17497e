"""`parity import`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from parity.commands.options import Db, finish
from parity.core import terminal
from parity.core.files import DEFAULT_DB, db_flag
from parity.core.words import plural
from parity.render.stored import print_stored, suggest_next

app = typer.Typer()


@app.command("import")
def import_(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="JUnit files, folders, archives and job logs, or one all-tests CSV."),
    ],
    sha: Annotated[
        str, typer.Option("--sha", metavar="LABEL", help="A name for these results, or a stored commit's SHA.")
    ],
    lane: Annotated[
        str, typer.Option("--lane", metavar="LANE", help="The platform they ran on. cuda makes them the baseline.")
    ],
    config: Annotated[
        str | None, typer.Option("--config", metavar="CONFIG", help="Default: from artifact names, else default.")
    ] = None,
    ranks: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How many ranks torchrun started. Default: the most seen.")
    ] = None,
    date: Annotated[
        str | None,
        typer.Option(
            "--date",
            metavar="DATE",
            help="When the commit landed. With a full SHA, it joins the main branch's history.",
        ),
    ] = None,
    fail_on_red: Annotated[bool, typer.Option("--fail-on-red", help="Exit 4 if any test failed or errored.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace an earlier import even if that drops some of its test files.")
    ] = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Store test reports from disk, under the same rules as CI's."""
    from parity.ingest import database
    from parity.ingest.local import importer
    from parity.switching import old_reports
    from parity.switching.old_csv import is_sheet

    importer.check_names(sha, lane, config)
    try:
        landed = None if date is None else old_reports.commit_time(sha, date)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--date") from None
    database.check(db)
    if any(map(is_sheet, paths)):
        lanes = old_reports.read_old_csvs(paths, lane, config, terminal.note)
    else:
        lanes = {lane: importer.read_paths(paths, config, ranks)}
    with database.writing(db) as connection:
        lanes = old_reports.sparing_cuda(connection, sha, lanes, terminal.note)
        sha = importer.store_import(connection, old_reports.commit_row(connection, sha, landed), lanes, replace)
        incomplete = print_stored(connection, sha, list(lanes))
        red = importer.count_failures(connection, sha, lane)
        if not incomplete:
            for ending in importer.bad_ends(connection, sha, lane):
                terminal.note(ending)
        suggest_next(connection, sha, db_flag(db))
    if fail_on_red and red:
        terminal.error(f"--fail-on-red: {plural(red, 'test')} failed")
    finish(incomplete, tripped=fail_on_red and red > 0)
