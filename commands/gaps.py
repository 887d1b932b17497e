"""`parity gaps`."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

import typer

from parity.commands.gap_options import EVERY_GAP, TriageFile, with_filters
from parity.commands.options import CommitArgument, Configs, Db, FormatOption, Lanes, show, warehouse
from parity.core.files import DEFAULT_DB
from parity.questions.gaps.filters import Filter, UntestedKind
from parity.questions.gaps.groups import Grouping
from parity.render.listings import gaps_document, untested_document
from parity.render.printing import Format

app = typer.Typer()


@app.command()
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
    asked, filters = warehouse(db, triage_file), only.given()
    if untested or only.kind:
        show(untested_document(asked.untested(commit, lane=lane, config=config, by=by, **filters)), format)
    show(gaps_document(asked.gaps(commit, lane=lane, config=config, by=by, **filters)), format)
