"""The words for one entry of a digest's lists."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from parity.core.words import PASSED, plural
from parity.queries.connection import Row
from parity.render.document import Item
from parity.render.formats import clipped, node_id

LONGEST_NAME = 300
_LONGEST_MESSAGE = 140
_LONGEST_SENTENCE = 600
_NAMES_SHOWN = 2


def group_item(group: Row, facts: Sequence[str], with_lanes: bool) -> Item:
    """Return a group of gaps, with its commonest message."""
    message, *others = (group["by"] != "message" and group["messages"]) or [""]
    example = _first_line(message) + (f" (and {plural(len(others), 'other message')})" if others else "")
    lanes = (lane if tests == group["tests"] else f"{lane} ({tests:,})" for lane, tests in group["lanes"].items())
    where = [_files(group), f"on {', '.join(lanes)}" if with_lanes else ""]
    details = [example, " · ".join(filter(None, (*facts, *where)))]
    return Item(_label(group), f"{group['tests']:,}", details, group["url"], group["by"] == "site")


def group_in_brief(group: Row) -> str:
    """Return a group's size, its site or else its message, and its owners."""
    message = next((_first_line(message) for message in group["messages"]), "")
    what = f"at {_label(group)}" if group["by"] == "site" else f"in {names(group['files'], counted=False)}"
    said = f' ("{message}")' if message and group["by"] != "site" else ""
    return f"{plural(group['tests'], 'test')} {what}{said}, {owners_of(group)}"


def failure_item(failure: Row) -> Item:
    on_cuda = "" if failure["cuda_status"] in (PASSED, None) else f"; {failure['cuda_status']} on CUDA"
    details = [_first_line(failure["message"] or ""), f"{failure['config']}, on {', '.join(failure['lanes'])}{on_cuda}"]
    name = clipped(node_id(failure), LONGEST_NAME)
    return Item(name, "new" if failure["new"] else "", details, failure["job_url"], is_code=True)


def sentences(lines: Iterable[str]) -> list[str]:
    return [clipped(line, _LONGEST_SENTENCE) for line in dict.fromkeys(lines)]


def owners_of(group: Row) -> str:
    """Return who owns a group, with counts if they do not own the whole group."""
    owners = group["assignees"]
    if not owners:
        return "no assignee"
    rest = group["tests"] - sum(owners.values())
    return f"assigned to {names(owners | {'nobody': rest} if rest > 0 else owners)}"


def names(counts: Mapping[str, int], separator: str = ", ", counted: bool = True, most: int = _NAMES_SHOWN) -> str:
    """Return the first few names, with their counts if there are several."""
    shown = [
        clipped(name, _LONGEST_MESSAGE) + (f" ({tests:,})" if counted and len(counts) > 1 else "")
        for name, tests in list(counts.items())[:most]
    ]
    return separator.join(shown) + (f" and {len(counts) - len(shown):,} more" if len(counts) > len(shown) else "")


def _label(group: Row) -> str:
    return clipped(f"no reason known, in {group['label']}" if group["by"] == "file" else group["label"], LONGEST_NAME)


def _files(group: Row) -> str:
    return "" if group["by"] in ("site", "file") else f"in {names(group['files'], counted=False)}"


def _first_line(text: str) -> str:
    return clipped(text.strip().partition("\n")[0], _LONGEST_MESSAGE)
