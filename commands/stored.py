"""`parity commits`, `jobs`, `losses` and `incidents`: what is stored, and what is not."""

from __future__ import annotations

from typing import Annotated

import typer

from parity.commands.options import CommitArgument, Configs, Db, FormatOption, Lanes, show, warehouse
from parity.core.files import DEFAULT_DB
from parity.render.printing import Format
from parity.render.stored import commits_document, incidents_document, jobs_document, losses_document

app = typer.Typer()


@app.command()
def commits(format: FormatOption = Format.TABLE, db: Db = DEFAULT_DB) -> None:
    """List the stored commits, with each lane's completeness and AGREE %."""
    answer = warehouse(db).commits()
    show(commits_document(answer), format)


@app.command()
def jobs(
    commit: CommitArgument = "latest",
    lane: Lanes = None,
    config: Configs = None,
    all_jobs: Annotated[bool, typer.Option("--all", help="Builds and other platforms' jobs too.")] = False,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Show which of a commit's jobs count, and why each other one does not."""
    answer = warehouse(db).jobs(commit, lane=lane, config=config, all_jobs=all_jobs)
    show(jobs_document(answer), format)


@app.command()
def losses(
    commit: CommitArgument = "latest",
    lane: Lanes = None,
    config: Configs = None,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """List the evidence that a commit lacks, and how to get it back."""
    answer = warehouse(db).losses(commit, lane=lane, config=config)
    show(losses_document(answer), format)


@app.command()
def incidents(
    commit: CommitArgument = "latest",
    lane: Lanes = None,
    config: Configs = None,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """List a commit's crashes, time-outs, flaky tests and damaged reports."""
    answer = warehouse(db).incidents(commit, lane=lane, config=config)
    show(incidents_document(answer), format)
