"""`parity blame`, `fixes` and `unskip`."""

from __future__ import annotations

import re
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Annotated

import typer

from parity.commands.gaps import EVERY_GAP, with_filters
from parity.commands.options import CommitArgument, Configs, Db, FormatOption, Lanes, conclude, finish, show, warehouse
from parity.core import terminal
from parity.core.files import DEFAULT_DB
from parity.core.progress import Bar
from parity.core.words import plural, short
from parity.ingest.database import reading, writing
from parity.queries.connection import repository
from parity.questions import notices
from parity.questions.gaps.filters import Filter
from parity.questions.gaps.fixes import Fix
from parity.questions.scope.commits import LARGEST_NUMBER
from parity.questions.scope.scopes import GAPS, SINCE, Scope, choose
from parity.render import fixing as printing
from parity.render.printing import Format, print_document

if TYPE_CHECKING:
    from parity.source.patch.trials import Runs

_PYTHON, _TIMEOUT = "python3", 600
_SOURCE_HELP = "A checkout of PyTorch. It is never changed."


@with_filters
def blame(
    source: Annotated[Path, typer.Option("--source", metavar="DIR", help=_SOURCE_HELP)],
    commit: CommitArgument = "latest",
    lane: Lanes = None,
    config: Configs = None,
    only: Filter = EVERY_GAP,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Find the line that makes each gap, and who wrote it. Reads the source as of the commit, and never runs it."""
    scope = _scope(db, commit, lane, config)
    warnings = _blame(db, scope.sha, source)
    answer = warehouse(db).blame(scope.name, lane=lane, config=config, **only.given())
    answer.notices += [notices.Notice(notices.NoticeKind.WARNING, warning) for warning in warnings]
    show(printing.sites_document(answer), format)


@with_filters
def fixes(
    commit: CommitArgument = "latest",
    lane: Lanes = None,
    config: Configs = None,
    only: Filter = EVERY_GAP,
    by: Annotated[
        Fix | None,
        typer.Option(
            "--by",
            case_sensitive=False,
            help="What the gaps of a group share. Default: site after a blame, else message.",
        ),
    ] = None,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Rank groups of gaps by the tests that one fix would unlock, with the GPU minutes they would add."""
    answer = warehouse(db).fixes(commit, lane=lane, config=config, by=by, **only.given())
    show(printing.fixes_document(answer), format)


def unskip(
    commit: CommitArgument = "latest",
    lane: Lanes = None,
    config: Configs = None,
    file: Annotated[str | None, typer.Option("--file", metavar="GLOB", help="Only the tests of these files.")] = None,
    commands: Annotated[bool, typer.Option("--commands", help="Print only a command to run each test.")] = False,
    source: Annotated[Path | None, typer.Option("--source", metavar="DIR", help=_SOURCE_HELP)] = None,
    site: Annotated[
        list[str] | None, typer.Option("--site", metavar="PATH:LINE", help="Only this site. Repeatable.")
    ] = None,
    pr: Annotated[
        int | None,
        typer.Option(
            "--pr",
            metavar="N",
            min=1,
            max=LARGEST_NUMBER,
            help="Show what each lane did with the sites' tests on this stored PR. Exit 4 unless all passed.",
        ),
    ] = None,
    patch: Annotated[
        Path | None, typer.Option("--patch", metavar="FILE", help="Write a patch that lifts the sites, for git apply.")
    ] = None,
    run: Annotated[
        int | None,
        typer.Option(
            "--run",
            metavar="N",
            min=1,
            max=1000,
            help="First run each site's tests N times with it lifted, and keep the sites that always pass. "
            "This runs the checkout's code, in a scratch copy.",
        ),
    ] = None,
    without_gpu: Annotated[
        bool, typer.Option("--without-gpu", help="Let --run go on with no ROCm GPU. Its passes count for no lane.")
    ] = False,
    python: Annotated[
        str | None, typer.Option("--python", metavar="PATH", help=f"The Python for --run. Default: {_PYTHON}.")
    ] = None,
    timeout: Annotated[
        int | None,
        typer.Option(
            "--timeout",
            metavar="SECONDS",
            min=1,
            max=10**6,
            help=f"For one run of a site's tests in one file. Default: {_TIMEOUT}.",
        ),
    ] = None,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """List skipped tests that are known to pass, write a patch that lifts skips, or check a PR that lifts them.

    With --run, this is the only command that runs the checkout's code.
    """
    if not run and (python is not None or timeout):
        raise typer.BadParameter("--python and --timeout are for a trial. Add --run N, or leave them out.")
    if pr:
        from parity.render.proof import COMMENT_BYTES, proof_document

        if patch or run or commands or commit != "latest":
            raise typer.BadParameter(
                "--pr reads the PR's CI results, so it takes no COMMIT, --patch, --run or --commands"
            )
        sites = ["{}:{}".format(*_place(each, source or Path())) for each in site or ()]
        if source:
            with reading(db) as connection:
                base = choose(connection, SINCE, pr=pr).base
            assert base
            for warning in _blame(db, base.sha, source):
                terminal.warn(warning)
        proof = warehouse(db).unskip(pr=pr, site=sites, lane=lane, config=config, file=file)
        print_document(proof_document(proof, format == Format.MARKDOWN), format, COMMENT_BYTES)
        finish(not proof.complete, tripped=not proof.summary["all_passed"])
    if source and (patch or run) and not commands:
        from parity.source.patch.trials import Runs

        places = [_place(each, source) for each in site or ()]
        runs = Runs(run, _PYTHON if python is None else python, timeout or _TIMEOUT, without_gpu) if run else None
        _lift(db, _scope(db, commit, lane, config), source, places, file, patch, runs, format)
    if source or site or patch or run:
        raise typer.BadParameter(
            "to lift sites, give --source DIR with --patch FILE, --run N or both, and no --commands"
        )
    if commands and format != Format.TABLE:
        raise typer.BadParameter(f"--commands prints a script. Leave it out: --format {format} has each command too.")
    answer = warehouse(db).unskip(commit, lane=lane, config=config, file=file)
    if commands:
        printing.print_commands(answer)
        conclude(answer.notices)
    show(printing.candidates_document(answer), format)


def _scope(db: Path, commit: str, lanes: list[str] | None, configs: list[str] | None) -> Scope:
    with reading(db) as connection:
        return choose(connection, GAPS, commit, lanes, configs)


def _blame(db: Path, sha: str, source: Path) -> list[str]:
    """Stores the sites of the commit's gaps, and returns warnings."""
    from parity.source import blaming, checkout

    with writing(db) as connection, checkout.opened(source, sha) as tree, Bar() as bar:
        return blaming.blame(connection, sha, tree, bar).warnings


def _place(text: str, source: Path) -> tuple[str, int]:
    """Returns a site's path within the checkout, and its line. The path may also be given from the current folder."""
    if not (match := re.fullmatch(r"(.+):(\d{1,9})", text.strip())):
        raise typer.BadParameter(f"{text} is not PATH:LINE, such as test/test_nn.py:120", param_hint="--site")
    path, top = Path(match[1]).resolve(), source.resolve()
    is_from_here = Path(match[1]).is_absolute() or (path.is_file() and not (top / match[1]).is_file())
    inside = path.relative_to(top) if is_from_here and path.is_relative_to(top) else match[1]
    return PurePosixPath(inside).as_posix(), int(match[2])


def _lift(
    db: Path,
    scope: Scope,
    source: Path,
    places: list[tuple[str, int]],
    file: str | None,
    patch: Path | None,
    runs: Runs | None,
    format: Format,
) -> None:
    from parity.source import blaming, checkout, unskipping
    from parity.source.patch import outputs

    with writing(db) as connection, checkout.opened(source, scope.sha) as tree, Bar() as bar:
        if patch:  # before an hour of runs
            outputs.need_writable(connection, tree, patch, with_text=bool(runs))
        found = blaming.blame(connection, scope.sha, tree, bar)
        bar.clear()
        for warning in found.warnings:
            terminal.warn(warning)
        result = unskipping.unskip(connection, scope, tree, found, places, file, runs, bar)
        text = printing.pull_request_text(result, scope.sha, repository(connection))
        said = notices.advisory(notices.of_scope(connection, scope))
        kept = outputs.write(connection, tree, patch, result.patch, text) if patch else []
    print_document(printing.lifts_document(result, scope.sha, text), format)
    for warning in kept:
        terminal.warn(warning)
    if result.machine and not result.lanes:
        terminal.warn(
            f"no lane with these gaps has this hardware ({result.machine.hardware}), so the runs count for none."
        )
    lifted = plural(sum(not lift.left for lift in result.lifts), "site")
    if not result.patch:
        terminal.note(f"no site was lifted{f', so {patch} is empty' if patch else ''}.")
    elif patch:
        place = "above" if kept else f"in {patch}.md"
        tried = f"Its PR's text is {place}." if text else "No test was run: add --run 3 for that."
        terminal.note(f"{patch} lifts {lifted} of {short(scope.sha)}. Apply it with git apply. {tried}")
    conclude(said)
