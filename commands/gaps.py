"""`parity gaps`."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

import typer

from parity.commands.gap_options import EVERY_GAP, TriageFile, unloaded_triage, with_filters
from parity.commands.options import DEFAULT_DB, CommitArgument, Configs, Db, FormatOption, Lanes, Panel, conclude
from parity.ingest.database import reading
from parity.queries.choosing.scopes import GAPS, choose
from parity.queries.gaps.gaps import gaps as matching_gaps
from parity.queries.gaps.untested import untested as untested_tests
from parity.queries.gaps.gap_filter import Filter, UntestedKind
from parity.queries.gaps.gap_groups import Grouping
from parity.reports.formats import Format
from parity.reports.gaps import print_gaps, print_untested

app = typer.Typer()


@app.command(rich_help_panel=Panel.COMPARE)
@with_filters
def gaps(
    commit: CommitArgument = "latest",
    lane: Lanes = None,
    config: Configs = None,
    only: Filter = EVERY_GAP,
    by: Annotated[
        list[Grouping] | None, typer.Option("--by", case_sensitive=False, help="Count the gaps by this. Repeatable.")
    ] = None,
    untested: Annotated[
        bool, typer.Option("--untested", help="In place of gaps: tests that a lane xfails, or that every lane skips.")
    ] = False,
    kind: Annotated[
        UntestedKind | None, typer.Option("--kind", case_sensitive=False, help="Only these untested tests.")
    ] = None,
    format: FormatOption = Format.TABLE,
    triage_file: TriageFile = None,
    db: Db = DEFAULT_DB,
) -> None:
    """List the tests that pass on CUDA but are skipped or missing on a lane."""
    if kind and only.kind:
        raise typer.BadParameter("the filter kind is given twice. Give one.")
    only = replace(only, kind=kind or only.kind)
    with reading(db) as connection:
        scope = choose(connection, GAPS, commit, lane, config)
        if untested or only.kind:
            answer = untested_tests(connection, scope, only, by)
            print_untested(answer, format)
        else:
            answer = matching_gaps(connection, scope, only, by)
            answer.notices += unloaded_triage(connection, db, triage_file)
            print_gaps(answer, format)
    conclude(answer.notices)
