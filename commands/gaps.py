"""`parity gaps`, and the options that choose among gaps, declared once for every command that takes them."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from parity.commands.options import CommitArgument, Configs, Db, FormatOption, Lanes, reading_option, show, warehouse
from parity.core.errors import ParityError
from parity.core.files import DEFAULT_DB
from parity.questions.gaps.filters import Filter, UntestedKind
from parity.questions.gaps.gaps import Grouping
from parity.render.listings import gaps_document, untested_document
from parity.render.printing import Format

_Command = Callable[..., None]
# Each filter's metavar and help. One with no metavar is a switch. All but `where` are fields of Filter.
_FILTERS = {
    "file": ("GLOB", "Only these test files, as in 'inductor.*'."),
    "status": ("STATUS", "Only skipped, or only missed."),
    "message": ("TEXT", "Only skips whose message has this."),
    "text": ("TEXT", "Only tests whose name or message has this."),
    "reason": ("REASON", "Only this reason; '' for none."),
    "assignee": ("NAME", "Only this assignee; '' for none."),
    "state": ("STATE", "Only open, in_progress, blocked or wont_fix."),
    "untriaged": (None, "Only gaps that no person has said anything about."),
    "overdue": (None, "Only gaps that are past their review date."),
    "new_since": ("COMMIT", "Only gaps that this commit surely did not have."),
    "where": (
        "NAME=VALUE",
        "Only gaps with this reason, assignee, state, ticket, class, rule, cause, template, operator, dtype, "
        "since, site, issue or term. NAME= finds those with none. Repeatable.",
    ),
}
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


def with_filters(command: _Command, filters: Mapping[str, tuple[str | None, str]] = _FILTERS) -> _Command:
    """Return the command with the filters' options in place of its parameter `only`, which gets their Filter.

    A command that has its own option of a filter's name keeps it. `--where` then reaches that filter.
    """
    own = inspect.signature(command, eval_str=True).parameters
    names = [name for name in filters if name not in own]

    @functools.wraps(command)
    def filtered(**given: Any) -> None:
        only = _filter_of({name: given.pop(name) for name in names})
        command(**given, only=only)

    options = [_option(name, *filters[name]) for name in names]
    parameters = [each for name in own for each in (options if name == "only" else [own[name]])]
    filtered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    filtered.__annotations__ = {each.name: each.annotation for each in parameters}
    return filtered


def _option(name: str, metavar: str | None, help: str) -> inspect.Parameter:
    option = typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=help)
    # As a list, so that a second value is refused and not dropped.
    annotation, default = (Annotated[list[str] | None, option], None) if metavar else (Annotated[bool, option], False)
    return inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=annotation)


def _filter_of(options: dict[str, Any]) -> Filter:
    """Return one filter from `--where` and the options that are short for it."""
    conditions = options.pop("where") or []
    for name, values in options.items():
        conditions += [f"{name}={value}" for value in ([1] if values is True else values or ())]
    given = {}
    with reading_option():
        for condition in conditions:
            name, equals, value = condition.partition("=")
            if not equals:
                raise ParityError(f"write --where NAME=VALUE, as in reason=Linalg, not {condition}")
            if Filter.name_of(name) in given:
                raise ParityError(f"the filter {name} takes one value. Give it once.")
            given[Filter.name_of(name)] = value
        return Filter.of(given)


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
    if untested or only.kind:
        show(untested_document(asked.untested(commit, lane=lane, config=config, by=by, **filters)), format)
    show(gaps_document(asked.gaps(commit, lane=lane, config=config, by=by, **filters)), format)
