"""`parity test-times` and `parity shards`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated

import typer

from parity.commands.options import Db, FormatOption, Lanes, conclude, show, warehouse
from parity.core import terminal
from parity.core.files import DEFAULT_DB
from parity.planning import LIMIT_MINUTES, MAX_SHARDS
from parity.render.printing import Format
from parity.render.wording import heading

_SOURCE, _PLANNER, _QUESTIONS = "Times from a file", "The planner", "Questions"
_USUAL_COUNTS = range(1, 13)
_A_YEAR = 525_600

app = typer.Typer()


@app.command("test-times")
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
    from parity.planning import times_file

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


@app.command()
def shards(
    commit: Annotated[
        str | None, typer.Argument(metavar="COMMIT", help="COMMIT or COMMIT@lane. Default: latest.")
    ] = None,
    lane: Annotated[
        str | None, typer.Option("--lane", metavar="LANE", help="Needed when the commit has several besides cuda.")
    ] = None,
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
    times: Annotated[
        Path | None,
        typer.Option("--times", metavar="FILE", help="A test-times.json, in place of COMMIT.", rich_help_panel=_SOURCE),
    ] = None,
    build: Annotated[
        str | None, typer.Option("--build", metavar="NAME", help="The job's base name in it.", rich_help_panel=_SOURCE)
    ] = None,
    class_times: Annotated[
        Path | None,
        typer.Option(
            "--class-times", metavar="FILE", help="Default: test-class-times.json beside it.", rich_help_panel=_SOURCE
        ),
    ] = None,
    count: Annotated[
        int | None,
        typer.Option("--count", min=1, max=MAX_SHARDS, metavar="N", help="Plan N shards.", rich_help_panel=_PLANNER),
    ] = None,
    procs: Annotated[
        int | None,
        typer.Option(
            "--procs",
            min=1,
            max=256,
            metavar="P",
            help="Processes a machine. Default: by runner, else by build.",
            rich_help_panel=_PLANNER,
        ),
    ] = None,
    serial: Annotated[
        list[str] | None,
        typer.Option(
            "--serial",
            metavar="GLOB",
            help="Files that run alone, in place of PyTorch's. Repeatable.",
            rich_help_panel=_PLANNER,
        ),
    ] = None,
    select: Annotated[
        list[str] | None,
        typer.Option(
            "--select",
            metavar="TESTS",
            help="Plan only FILE, FILE::A,B or FILE::!A,!B. Repeatable.",
            rich_help_panel=_PLANNER,
        ),
    ] = None,
    no_sort: Annotated[
        bool, typer.Option("--no-sort", help="Keep the order given, not longest first.", rich_help_panel=_PLANNER)
    ] = False,
    target: Annotated[
        float | None,
        typer.Option(
            "--target",
            metavar="MINUTES",
            callback=_minutes,
            help="The fewest shards that finish in time.",
            rich_help_panel=_QUESTIONS,
        ),
    ] = None,
    counts: Annotated[
        str | None,
        typer.Option("--counts", metavar="4-12", help="Wall time against machine hours.", rich_help_panel=_QUESTIONS),
    ] = None,
    close: Annotated[
        list[str] | None,
        typer.Option(
            "--close",
            metavar="GLOB",
            help="Add the gaps with this skip reason or file. Repeatable.",
            rich_help_panel=_QUESTIONS,
        ),
    ] = None,
    overhead: Annotated[
        float | None,
        typer.Option(
            "--overhead",
            metavar="MINUTES",
            callback=lambda value: _minutes(value or None),
            help="What a shard spends outside tests.",
            rich_help_panel=_QUESTIONS,
        ),
    ] = None,
    format: FormatOption = Format.TABLE,
    db: Db = DEFAULT_DB,
) -> None:
    """Show how a commit's shards went, and plan them as PyTorch would."""
    from parity.render.shards import shards_document

    if times and (commit or lane or against or close):
        raise typer.BadParameter("--times stands in for a commit, so it takes no COMMIT, --lane, --against or --close")
    if not times and (build or class_times):
        raise typer.BadParameter("--build and --class-times go with --times")
    if close and select:
        raise typer.BadParameter("--close adds to the whole suite, so it takes no --select")
    plan_asked = bool(count or target)
    some_counts = _counts(counts) if counts is not None else _USUAL_COUNTS if times and not plan_asked else ()
    answer = warehouse(db).shards(
        commit,
        lane=lane,
        config=config,
        against=against,
        limit=limit,
        times=times,
        build=build,
        class_times=class_times,
        count=count,
        procs=procs,
        serial=serial,
        select=select,
        sort=not no_sort,
        target=target,
        counts=some_counts,
        close=close,
        overhead=overhead or 0,
    )
    plans = answer.summary
    title = f"{build} {plans['config']}, from {times}"
    if answer.commit:
        title = f"{plans['lane']} {plans['config']} ({plans['build']}) at {heading(answer.commit)}"
    show(shards_document(plans, title, plan_asked, answer.notices), format)
