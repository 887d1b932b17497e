"""`parity import`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from parity.commands.options import DEFAULT_DB, Db, Panel, db_flag, finish
from parity.queries.connection import rows
from parity.reports import terminal
from parity.reports.stored import print_stored, suggest_next
from parity.words import plural

app = typer.Typer()


@app.command("import", rich_help_panel=Panel.COLLECT)
def import_(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="JUnit files, folders, archives and job logs.")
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
    fail_on_red: Annotated[bool, typer.Option("--fail-on-red", help="Exit 4 if any test failed or errored.")] = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Store test reports from disk, under the same rules as CI's."""
    from parity.ingest import local
    from parity.ingest.store import database
    from parity.ingest.store.listings import CommitRow

    local.check_names(sha, lane, config)
    database.check(db)
    lanes = {lane: local.read_paths(paths, config, ranks, terminal.note)}
    with database.writing(db) as connection:
        sha = local.store_import(connection, CommitRow(sha, "import"), lanes)
        incomplete = print_stored(connection, sha, list(lanes))
        red = rows(connection, "select failed from lanes where sha = :sha and lane = :lane", sha=sha, lane=lane)[0][
            "failed"
        ]
        suggest_next(connection, sha, db_flag(db))
    if fail_on_red and red:
        terminal.error(f"--fail-on-red: {plural(red, 'test')} failed")
    finish(incomplete, tripped=fail_on_red and red > 0)
