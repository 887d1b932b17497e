"""The parts that a digest is made of, and the words for one entry of its lists."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from parity.queries.connection import Row
from parity.reports.formats import clipped, node_id
from parity.words import PASSED, plural

LONGEST_NAME = 300
_LONGEST_MESSAGE = 140
_LONGEST_SENTENCE = 600
_NAMES_SHOWN = 2


class Item(NamedTuple):
    title: str
    badge: str = ""  # goes before the title: a count, or "new"
    details: Sequence[str] = ()
    url: str | None = None
    is_code: bool = False


@dataclass
class Section:
    title: str
    text: list[str] = field(default_factory=list)
    table: list[list[str]] = field(default_factory=list)  # headings, then rows: a label and a figure for each lane
    items: list[Item] = field(default_factory=list)
    command: str = "--format json"  # what lists every item
    rest: str = ""  # says how many items were left out
    parts: list[Section] = field(default_factory=list)

    @property
    def is_prose(self) -> bool:
        return bool(self.items) and not any(item.badge or item.details for item in self.items)


def group_item(group: Row, facts: Sequence[str], with_lanes: bool) -> Item:
    """A group of gaps, with its commonest message."""
    message, *others = (group["by"] != "message" and group["messages"]) or [""]
    example = _first_line(message) + (f" (and {plural(len(others), 'other message')})" if others else "")
    lanes = (lane if tests == group["tests"] else f"{lane} ({tests:,})" for lane, tests in group["lanes"].items())
    where = [_files(group), f"on {', '.join(lanes)}" if with_lanes else ""]
    details = [example, " · ".join(filter(None, (*facts, *where)))]
    return Item(_label(group), f"{group['tests']:,}", details, group["url"], group["by"] == "site")


def group_in_brief(group: Row) -> str:
    """For a manager, to whom a reason says more than a line of source."""
    reason = f" ({names(group['reasons'], counted=False)})" if group["reasons"] else ""
    return f"{plural(group['tests'], 'test')} in {names(group['files'], counted=False)}{reason}"


def failure_item(failure: Row) -> Item:
    on_cuda = "" if failure["cuda_status"] in (PASSED, None) else f"; {failure['cuda_status']} on CUDA"
    details = [_first_line(failure["message"] or ""), f"{failure['config']}, on {', '.join(failure['lanes'])}{on_cuda}"]
    name = clipped(node_id(failure), LONGEST_NAME)
    return Item(name, "new" if failure["new"] else "", details, failure["job_url"], is_code=True)


def sentence_items(lines: Iterable[str]) -> list[Item]:
    return [Item(clipped(line, _LONGEST_SENTENCE)) for line in dict.fromkeys(lines)]


def owners_of(group: Row) -> str:
    """With counts, if they do not own the whole group."""
    owners = group["assignees"]
    if not owners:
        return "no owner"
    rest = group["tests"] - sum(owners.values())
    return f"owned by {names(owners | {'nobody': rest} if rest > 0 else owners)}"


def names(counts: Mapping[str, int], separator: str = ", ", counted: bool = True) -> str:
    """The first few, with their counts if there are several."""
    shown = [
        clipped(name, _LONGEST_MESSAGE) + (f" ({tests:,})" if counted and len(counts) > 1 else "")
        for name, tests in list(counts.items())[:_NAMES_SHOWN]
    ]
    return separator.join(shown) + (f" and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else "")


def _label(group: Row) -> str:
    return clipped(f"no reason known, in {group['label']}" if group["by"] == "file" else group["label"], LONGEST_NAME)


def _files(group: Row) -> str:
    return "" if group["by"] in ("site", "file") else f"in {names(group['files'], counted=False)}"


def _first_line(text: str) -> str:
    return clipped(text.strip().partition("\n")[0], _LONGEST_MESSAGE)
