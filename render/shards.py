"""An answer of `parity shards`, in each format. People read minutes; JSON and CSV hold seconds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from parity.core.words import plural
from parity.planning.shard_plans import UNIT_COLUMNS, planned_units
from parity.queries.connection import Row
from parity.questions.notices import Notice
from parity.render.document import Document, Section, Table, Tone, csv_of

_ACTUAL_COLUMNS = (
    *("shard", "total", "job_id", "conclusion", "wall_seconds", "test_seconds", "headroom_seconds"),
    *("close_to_limit", "lost", "url"),
)


def shards_document(answer: Row, title: str, plan_asked: bool, notices: Sequence[Notice]) -> Document:
    """Returns the answer. CSV has room for one table: the counts or the plan if asked for, else the shards that ran."""
    if answer["counts"]:
        csv = csv_of(answer["counts"], list(answer["counts"][0]))
    else:
        csv = csv_of(planned_units(answer), UNIT_COLUMNS) if plan_asked else csv_of(answer["shards"], _ACTUAL_COLUMNS)
    return Document(title, _sections(answer), json=answer, csv=csv, context=[title], notices=notices)


def _section(title: str, rows: list[Row]) -> Section:
    return Section(title, [Table.of(rows, rows[0], limit=None)] if rows else [], Tone.PLAIN)


def _sections(answer: Row) -> Iterator[Section]:
    limit = f"against a limit of {answer['limit_seconds'] / 60:g}"
    overhead = answer["overhead_seconds"]
    counting = f"with {overhead / 60:g} of overhead a shard" if overhead else "tests only: add set-up with --overhead"
    if not overhead and (observed := answer["observed_overhead_seconds"] or 0) >= 60:
        counting = f"tests only: to match the shards that ran, add --overhead {observed / 60:.0f}"
    if answer["shards"]:
        yield _section(f"As they ran, in minutes {limit}.{_imbalance(answer)}", list(map(_actual, answer["shards"])))
    if answer["heaviest_files"]:
        files = [file | {"minutes": _minutes(file["seconds"])} for file in answer["heaviest_files"]]
        table = Table.of(files, ["test_file", "minutes", "share_pct"], limit=None)
        yield Section("The files that take longest.", [table], Tone.PLAIN)
    if closing := answer["closing"]:
        untimed = f" {closing['untimed_gaps']:,} of them have no time." if closing["untimed_gaps"] else ""
        yield _section(
            f"Closing {plural(closing['gaps'], 'gap')} adds {closing['added_seconds'] / 60:,.2f} minutes of tests, "
            f"at CUDA's speed.{untimed} The plans below include them.",
            [{"gaps": name, **_cost(closing[key])} for name, key in (("open", "before"), ("closed", "after"))],
        )
    if fewest := answer["fewest_shards"]:
        yield _section(f"Fewest shards that finish within {answer['target_seconds'] / 60:g} minutes: {fewest}.", [])
    if plan := answer["plan"]:
        yield _section(
            f"PyTorch's plan for {plural(len(plan), 'shard')} with --procs {answer['procs']}, in minutes {limit} "
            f"({counting}). For every unit, use --count with --format csv.",
            [_planned(shard, overhead) for shard in plan],
        )
    if answer["counts"]:
        yield _section(f"Wall time in minutes against machine hours ({counting}).", list(map(_cost, answer["counts"])))


def _imbalance(answer: Row) -> str:
    shares = ((answer[f"{kind}_imbalance_pct"], kind) for kind in ("wall", "test"))
    known = [f"{share:.1f}% in {kind} time" for share, kind in shares if share is not None]
    return f" The slowest is above the mean by {' and '.join(known)}." if known and len(answer["shards"]) > 1 else ""


def _actual(shard: Row) -> Row:
    return {
        "shard": f"{shard['shard']}/{shard['total']}",
        "wall": _minutes(shard["wall_seconds"]),
        "tests": _minutes(shard["test_seconds"]),
        "headroom": _minutes(shard["headroom_seconds"]),
        "ended": "lost" if shard["lost"] else shard["conclusion"],
        "longest files": _longest(shard["files"]),
    }


def _planned(shard: Row, overhead: float) -> Row:
    return {
        "shard": shard["shard"],
        "wall": _minutes(shard["seconds"] + overhead),
        "serial": _minutes(shard["serial_seconds"]),
        "headroom": _minutes(shard["headroom_seconds"]),
        "units": len(shard["units"]),
        "longest files": _longest(shard["units"]),
    }


def _cost(cost: Row) -> Row:
    return {
        "shards": cost["count"],
        "wall": _minutes(cost["wall_seconds"]),
        "machine hours": cost["machine_hours"],
        "headroom": _minutes(cost["headroom_seconds"]),
    }


def _longest(units: list[Row]) -> str:
    totals: dict[str, float] = {}
    for unit in units:
        totals[unit["test_file"]] = totals.get(unit["test_file"], 0) + (unit["seconds"] or 0)
    return ", ".join(sorted(totals, key=lambda file: -totals[file])[:3])


def _minutes(seconds: float | None) -> float | None:
    return None if seconds is None else seconds / 60
