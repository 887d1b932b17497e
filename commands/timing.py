"""`parity test-times` and `parity shards`."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from parity.commands.options import Db, FormatOption, Lanes, OneLane, conclude, show, warehouse
from parity.core import terminal
from parity.core.files import DEFAULT_DB
from parity.planning import LIMIT_MINUTES, MAX_SHARDS, times_file
from parity.render.printing import Format
from parity.render.shards import shards_document
from parity.render.wording import heading

_FileOption = partial(typer.Option, rich_help_panel="Times from a file")
_PlanOption = partial(typer.Option, rich_help_panel="The planner")
_AskOption = partial(typer.Option, rich_help_panel="Questions")
_USUAL_COUNTS = range(1, 13)
_A_YEAR = 525_600


def test_times(
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write the two files in.")],
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="COMMIT", help="The commits to average. Default: the last three sound ones."),
    ] = None,
    lane: Lanes = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Write PyTorch's test-times.json and test-class-times.json."""
    answer = warehouse(db).test_times(names, lane=lane)
    for commit in answer.summary["commits"]:
        terminal.note(heading(commit))
    for name, key in ((times_file.FILE_TIMES, "files"), (times_file.CLASS_TIMES, "classes")):
        times_file.write(out / name, answer.summary[key])
        print(terminal.one_line(str(out / name)))
    conclude(answer.notices)


def _minutes(value: float | None) -> float | None:
    if value is not None and not 0 < value <= _A_YEAR:
        raise typer.BadParameter("give a number of minutes above 0")
    return value


def _counts(text: str) -> range:
    match = re.fullmatch(r"([0-9]{1,4})(?:(?:-|\.\.)([0-9]{1,4}))?", text.strip())
    counts = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not counts or counts[0] < 1 or counts[-1] > MAX_SHARDS:
        raise typer.BadParameter(f"give a range within 1-{MAX_SHARDS}, such as 4-12", param_hint="--counts")
    return counts


def shards(
    context: typer.Context,
    commit: Annotated[
        str | None, typer.Argument(metavar="COMMIT", help="COMMIT or COMMIT@lane. Default: latest.")
    ] = None,
    lane: OneLane = None,
    config: Annotated[
        str | None,
        typer.Option("--config", metavar="CONFIG", help="The jobs' own. Default: one near the limit, else default."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option("--against", metavar="COMMIT@lane", help="Whose files should have run. Default: its own cuda."),
    ] = None,
    limit: Annotated[
        float, typer.Option("--limit", metavar="MINUTES", callback=_minutes, help="The test step's time limit.")
    ] = LIMIT_MINUTES,
    times: Annotated[Path | None, _FileOption(metavar="FILE", help="A test-times.json, in place of COMMIT.")] = None,
    build: Annotated[str | None, _FileOption(metavar="NAME", help="The job's base name in it.")] = None,
    class_times: Annotated[
        Path | None, _FileOption(metavar="FILE", help="Default: test-class-times.json beside it.")
    ] = None,
    count: Annotated[int | None, _PlanOption(min=1, max=MAX_SHARDS, metavar="N", help="Plan N shards.")] = None,
    procs: Annotated[
        int | None,
        _PlanOption(min=1, max=256, metavar="P", help="Processes a machine. Default: by runner, else by build."),
    ] = None,
    serial: Annotated[
        list[str] | None, _PlanOption(metavar="GLOB", help="Files that run alone, in place of PyTorch's. Repeatable.")
    ] = None,
    select: Annotated[
        list[str] | None, _PlanOption(metavar="TESTS", help="Plan only FILE, FILE::A,B or FILE::!A,!B. Repeatable.")
    ] = None,
    no_sort: Annotated[bool, _PlanOption("--no-sort", help="Keep the order given, not longest first.")] = False,
    target: Annotated[
        float | None, _AskOption(metavar="MINUTES", callback=_minutes, help="The fewest shards that finish in time.")
    ] = None,
    counts: Annotated[str | None, _AskOption(metavar="4-12", help="Wall time against machine hours.")] = None,
    close: Annotated[
        list[str] | None, _AskOption(metavar="GLOB", help="Add the gaps with this skip reason or file. Repeatable.")
    ] = None,
    overhead: Annotated[
        float | None,
        _AskOption(
            metavar="MINUTES", callback=lambda value: _minutes(value or None), help="What a shard spends outside tests."
        ),
    ] = None,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Show how a commit's shards went, and plan them as PyTorch would."""
    plan_asked = bool(count or target)
    some_counts = _counts(counts) if counts is not None else _USUAL_COUNTS if times and not plan_asked else ()
    # The method takes the other options as they are, by the same names.
    given = {name: value for name, value in context.params.items() if name not in ("no_sort", "format", "db")}
    given |= {"sort": not no_sort, "counts": some_counts, "overhead": overhead or 0}
    answer = warehouse(db).shards(**given)
    plans = answer.summary
    title = f"{build} {plans['config']}, from {times}"
    if answer.commit:
        title = f"{plans['lane']} {plans['config']} ({plans['build']}) at {heading(answer.commit)}"
    show(shards_document(plans, title, plan_asked, answer.notices), format)
