"""`parity gaps`, and the options that choose among gaps, declared once for every command that takes them."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Container
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from parity.commands.options import CommitArgument, Configs, Db, FormatOption, Lanes, reading_option, show, warehouse
from parity.core.errors import ParityError
from parity.core.files import DEFAULT_DB
from parity.questions.gaps.filters import Filter, UntestedKind
from parity.questions.gaps.gaps import Grouping
from parity.render.document import TABLE_ROWS
from parity.render.listings import gaps_document, untested_document
from parity.render.printing import Format

_Command = Callable[..., None]
# Each filter's metavar and help. One with no metavar is a switch.
_OPTIONS = {
    "file": ("GLOB", "Only these test files, as in 'inductor.*'."),
    "status": ("STATUS", "Only skipped, or only missed."),
    "message": ("TEXT", "Only tests whose message has this."),
    "text": ("TEXT", "Only tests whose name or message has this."),
    "reason": ("REASON", "Only this reason; '' for none."),
    "assignee": ("NAME", "Only this assignee; '' for none."),
    "state": ("STATE", "Only open, in_progress, blocked or wont_fix."),
    "untriaged": (None, "Only those that no person has said anything about."),
    "overdue": (None, "Only gaps that are past their review date."),
    "new_since": ("COMMIT", "Only those that this commit surely did not have."),
}
_OF_GAPS = "reason, assignee, state, ticket, class, rule, cause, template, operator, dtype, since, site, issue or term"
EVERY_GAP = Filter()
TriageFile = Annotated[
    Path | None,
    typer.Option(
        "--triage-file",
        envvar="PARITY_TRIAGE_FILE",
        metavar="PATH",
        help="The team's text file. Default: parity-triage.jsonl beside parity.db.",
    ),
]


def with_filters(command: _Command, names: Container[str] = _OPTIONS, where: str = _OF_GAPS) -> _Command:
    """Return the command with the named filters' options in place of its parameter `only`, which gets their Filter.

    A command that has its own option of a filter's name keeps it. `--where` then reaches that filter, and those in `where`.
    """
    own = inspect.signature(command, eval_str=True).parameters
    options = [_option(name, *_OPTIONS[name]) for name in _OPTIONS if name in names and name not in own]
    help = f"Only those with this {where}. NAME= finds those with none. Repeatable."

    @functools.wraps(command)
    def filtered(where: list[str] | None, **given: Any) -> None:
        only = _filter_of({option.name: given.pop(option.name) for option in options}, where or [])
        command(**given, only=only)

    added = [*options, _option("where", "NAME=VALUE", help, list[str])]
    parameters = [each for name in own for each in (added if name == "only" else [own[name]])]
    filtered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    filtered.__annotations__ = {each.name: each.annotation for each in parameters}
    return filtered


def _option(name: str, metavar: str | None, help: str, kind: Any = str) -> inspect.Parameter:
    option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=help)
    annotation: Any = Annotated[kind if metavar else bool, option]
    return inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=annotation)


def _filter_of(options: dict[str, Any], conditions: list[str]) -> Filter:
    """Return one filter from the conditions of `--where`, and the options that are short for it."""
    with reading_option():
        for condition in conditions:
            name, equals, value = condition.partition("=")
            if not equals:
                raise ParityError(f"write --where NAME=VALUE, as in reason=Linalg, not {condition}")
            if options.get(Filter.name_of(name)) is not None:
                raise ParityError(f"the filter {name} takes one value. Give it once.")
            options[Filter.name_of(name)] = value
        return Filter.of(options)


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
        raise typer.BadParameter("the filter kind takes one value. Give it once.")
    only = replace(only, kind=kind or only.kind)
    asked, filters = warehouse(db, triage_file), only.given()
    limit = TABLE_ROWS if format == Format.TABLE else None
    if untested or only.kind:
        show(untested_document(asked.untested(commit, lane=lane, config=config, by=by, limit=limit, **filters)), format)
    show(gaps_document(asked.gaps(commit, lane=lane, config=config, by=by, limit=limit, **filters)), format)
