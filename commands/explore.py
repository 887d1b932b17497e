"""The commands that look closer: at a lane's move, at a test, and at what is stored of a commit."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

import typer

from parity.commands.options import CommitArgument, Configs, Db, FormatOption, Lanes, reading_option, show, warehouse
from parity.core.files import DEFAULT_DB
from parity.questions import ledger
from parity.questions.flaky import FLAKY_COMMITS
from parity.questions.history import HISTORY_COMMITS, MAX_TESTS
from parity.questions.slow import SLOW_RATIO, SLOW_SECONDS
from parity.render import listings
from parity.render.changes import ledger_document
from parity.render.printing import Format
from parity.render.stored import commits_document, incidents_document, jobs_document, losses_document


class Detail(StrEnum):
    FILE = "file"
    MESSAGE = "message"
    TEST = "test"


TestArgument = Annotated[
    str, typer.Argument(metavar="TEST", help="file::class::name, any part of it, or a line of a log.")
]
MaxTests = Annotated[int, typer.Option("--max-tests", min=1, metavar="N", help="Refuse a TEST that matches more.")]
Last = Annotated[int, typer.Option("--last", min=1, max=10**9, metavar="N", help="How many commits to look at.")]


def explain(
    before: Annotated[str, typer.Argument(metavar="A", help="Before: COMMIT or COMMIT@lane.")],
    after: Annotated[str, typer.Argument(metavar="B", help="After: COMMIT or COMMIT@lane.")],
    lane: Annotated[str | None, typer.Option("--lane", metavar="LANE", help="Needed if they share several.")] = None,
    config: Configs = None,
    cause: Annotated[
        list[str] | None, typer.Option("--cause", metavar="CAUSE", help="Drill down into this cause. Repeatable.")
    ] = None,
    by: Annotated[Detail | None, typer.Option("--by", help="What to drill down to. With --cause: test.")] = None,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Show why a lane's gap count and AGREE % moved between two commits."""
    with reading_option("--cause"):
        causes = [ledger.cause_named(each) for each in cause or ()]
    result = warehouse(db).explain(before, after, lane=lane, config=config).details
    show(ledger_document(result, causes, by or (Detail.TEST if causes else None)), format)


def history(
    test: TestArgument,
    commit: Annotated[
        str | None, typer.Argument(metavar="COMMIT", help="Look around this one. Default: the newest.")
    ] = None,
    lane: Lanes = None,
    config: Configs = None,
    branch: Annotated[
        str | None, typer.Option("--branch", metavar="BRANCH", help="Default: main. '(none)' is PRs and imports.")
    ] = None,
    last: Last = HISTORY_COMMITS,
    every_commit: Annotated[bool, typer.Option("--all", help="Every commit, not only the changes.")] = False,
    max_tests: MaxTests = MAX_TESTS,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Show when a test's status changed, on every lane."""
    answer = warehouse(db).history(
        test, commit, lane=lane, config=config, branch=branch, last=last, every_commit=every_commit, max_tests=max_tests
    )
    show(listings.history_document(answer, last, every_commit), format)


def why(
    test: TestArgument,
    commit: CommitArgument = "latest",
    lane: Lanes = None,
    config: Configs = None,
    max_tests: MaxTests = MAX_TESTS,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Show why a test is skipped, missing or unknown on a commit, and since when."""
    answer = warehouse(db).why(test, commit, lane=lane, config=config, max_tests=max_tests)
    show(listings.why_document(answer), format)


def tests(test: TestArgument, format: FormatOption = Format.TABLE, db: Db = DEFAULT_DB) -> None:
    """Find tests by part of their name, or by a line of a log. A space stands for any text."""
    show(listings.tests_document(warehouse(db).tests(test)), format)


def flaky(
    commit: Annotated[str | None, typer.Argument(metavar="COMMIT", help="Default: the newest, sound or not.")] = None,
    lane: Lanes = None,
    config: Configs = None,
    last: Last = FLAKY_COMMITS,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Rank tests by how often they failed and then passed, over the commits up to this one."""
    top = listings.ROWS_OF_A_LANE if format == Format.TABLE else None
    answer = warehouse(db).flaky(commit, lane=lane, config=config, last=last, top=top)
    show(listings.flaky_document(answer, last), format)


def slow(
    commit: CommitArgument = "latest",
    since: Annotated[
        str | None, typer.Option("--since", metavar="COMMIT", help="Compare with this commit, not with CUDA.")
    ] = None,
    lane: Lanes = None,
    config: Configs = None,
    ratio: Annotated[float, typer.Option("--ratio", min=0, help="At least so many times as long.")] = SLOW_RATIO,
    seconds: Annotated[float, typer.Option("--seconds", min=0, help="And at least so much longer.")] = SLOW_SECONDS,
    slowest: Annotated[
        bool, typer.Option("--slowest", help="Compare nothing: list every file by its own time.")
    ] = False,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """List test files that are far slower than on CUDA or on an earlier commit, or the slowest of all."""
    answer = warehouse(db).slow(
        commit, lane=lane, config=config, since=since, ratio=ratio, seconds=seconds, slowest=slowest
    )
    show(listings.slow_document(answer, slowest), format)


def commits(format: FormatOption = Format.TABLE, db: Db = DEFAULT_DB) -> None:
    """List the stored commits, with each lane's completeness and AGREE %."""
    show(commits_document(warehouse(db).commits()), format)


def jobs(
    commit: CommitArgument = "latest",
    lane: Lanes = None,
    config: Configs = None,
    all_jobs: Annotated[bool, typer.Option("--all", help="Builds and other platforms' jobs too.")] = False,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Show which of a commit's jobs count, and why each other one does not."""
    show(jobs_document(warehouse(db).jobs(commit, lane=lane, config=config, all_jobs=all_jobs)), format)


def losses(
    commit: CommitArgument = "latest",
    lane: Lanes = None,
    config: Configs = None,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """List the evidence that a commit lacks, and how to get it back."""
    show(losses_document(warehouse(db).losses(commit, lane=lane, config=config)), format)


def incidents(
    commit: CommitArgument = "latest",
    lane: Lanes = None,
    config: Configs = None,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """List a commit's crashes, time-outs, flaky tests and damaged reports."""
    show(incidents_document(warehouse(db).incidents(commit, lane=lane, config=config)), format)
