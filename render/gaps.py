"""The documents of gaps and untested tests, or of their groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from parity.core.words import plural, short
from parity.queries.connection import Row
from parity.questions.gaps.filters import State
from parity.questions.gaps.gaps import Listing
from parity.questions.gaps.groups import COUNTS
from parity.render.document import Block, Document, Table
from parity.render.headline import heading
from parity.render.layouts import lane_sections, rows_document

_TEST = ["config", "test_file", "test_class", "test_name"]
_ISSUE = ["issue_url", "tests", "lanes", "age", "advice", "example"]


def gaps_document(gaps: Listing) -> Document:
    counts = ", ".join(f"{plural(count, 'gap')} on {lane}" for lane, count in gaps.totals.items())
    return rows_document(gaps, f"{heading(gaps.commit or {})}: {counts}", _gap_tables(gaps))


def untested_document(tests: Listing) -> Document:
    counts = ", ".join(f"{count:,} {_section(lane)}" for lane, count in tests.totals.items())
    columns = ["tests", *tests.keys[3:]] if tests.keys else [*_TEST, *_filled(tests, ["ran_in_config"]), "message"]
    sections = lane_sections((test | {"lane": _section(test["lane"])} for test in tests), columns)
    return rows_document(tests, f"{heading(tests.commit or {})}: {counts}", sections)


def _gap_tables(gaps: Listing) -> Iterator[Block]:
    if not gaps.keys:
        columns = [*_TEST, "status", "skip_reason", "assignee", *_tracking_columns(gaps), "age", "message"]
        yield from lane_sections((gap | {"age": _since(gap)} for gap in gaps), columns)
    elif "lane" in gaps.keys:
        yield from lane_sections((group | _in_words(group) for group in gaps), _group_columns(gaps))
    elif gaps:
        yield Table.of((issue | {"age": _days(issue)} for issue in gaps), _ISSUE)


def _section(lane: str | None) -> str:
    return f"xfailed on {lane}" if lane else "skipped everywhere"


def _tracking_columns(gaps: Sequence[Row]) -> list[str]:
    """A team that does not use them keeps the room."""
    return ["state"] * any(gap["state"] != State.OPEN for gap in gaps) + _filled(gaps, ["ticket", "review_by"])


def _filled(rows: Sequence[Row], columns: Sequence[str]) -> list[str]:
    return [column for column in columns if any(row[column] for row in rows)]


def _group_columns(groups: Listing) -> list[str]:
    every_gap_is_actionable = all(group["actionable"] == group["gaps"] for group in groups)
    counts = [count for count in COUNTS if count != "actionable" or not every_gap_is_actionable]
    names = {"since_sha": "age", "masked_message": "source_or_message" if "site" in groups.keys else "masked_message"}
    return [*counts, *(names.get(key, key) for key in groups.keys[2:])]


def _in_words(group: Row) -> Row:
    words = {"age": _since(group)} if "since_sha" in group else {}
    if "site" in group:
        message = group["masked_message"] or "(no message)"
        words |= {"site": group["site"] or "(no site)", "source_or_message": group["text"] or message}
    return words


def _since(gap: Row) -> str:
    return f"{_at_least(gap)}since {short(gap['since_sha'])}" if gap["since_sha"] else ""


def _days(issue: Row) -> str:
    if not issue["since_sha"] or (issue["since_at_least"] and not issue["age_days"]):
        return "not known"
    return _at_least(issue) + plural(issue["age_days"], "day")


def _at_least(row: Row) -> str:
    return "at least " if row["since_at_least"] else ""
