"""The one way to choose among gaps, for commands, pages, edits and the Python API."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any

from parity.core.errors import ParityError
from parity.core.identity import dotted, typed_file
from parity.core.words import MISSED, SKIPPED

NONE = "(none)"  # as a filter's value: the gaps that lack one
# The column of the `gaps` view that a filter or a grouping reads, where their names differ.
COLUMN_OF = {"file": "test_file", "reason": "skip_reason", "since": "since_sha", "issue": "issue_url"}
_OTHER_NAMES = {column: name for name, column in COLUMN_OF.items()} | {"class": "test_class", "owner": "assignee"}
_SWITCHES = ("untriaged", "overdue")
_YES, _NO = ("1", "true", "yes", "on"), ("", "0", "false", "no", "off")
# test/test_ops.py, test/inductor/test_*.py::TestFoo
_STARTS_WITH_PATH = re.compile(r"[^\s:]+\.py(?=::|$)")


class State(StrEnum):
    """Where the work on a gap stands."""

    OPEN = "open"
    IN_PROGRESS = "in_progress"
    BLOCKED = "blocked"
    WONT_FIX = "wont_fix"  # still a gap, but not an actionable one

    @classmethod
    def of(cls, text: str) -> State:
        """Return the state, which may be written as `In progress` or `Won't fix`."""
        letters = "".join(filter(str.isalnum, text.lower()))
        for state in cls:
            if state.replace("_", "") == letters:
                return state
        raise ParityError(f'"{text}" is not a state. Choose one of: {", ".join(cls)}.')


class UntestedKind(StrEnum):
    XFAILED = "xfailed"
    SKIPPED_EVERYWHERE = "skipped_everywhere"


_CHOICES = {"status": (SKIPPED.lower(), MISSED.lower()), "kind": tuple(UntestedKind)}


@dataclass(frozen=True)
class Filter:
    """A gap must match every field that is given. saved/gaps_of_a_commit.sql says how each one matches."""

    file: str | None = None
    status: str | None = None
    message: str | None = None
    reason: str | None = None
    assignee: str | None = None
    untriaged: bool = False
    test_class: str | None = None
    rule: str | None = None
    masked_message: str | None = None
    cause: str | None = None
    template: str | None = None
    operator: str | None = None
    dtype: str | None = None
    since: str | None = None
    state: str | None = None
    ticket: str | None = None
    overdue: bool = False
    site: str | None = None
    issue: str | None = None
    term: str | None = None
    text: str | None = None
    new_since: str | None = None
    test: str | None = None
    kind: str | None = None  # only for untested tests

    @classmethod
    def of(cls, given: Mapping[str, object]) -> Filter:
        """Return the filter of a page's arguments, `--where` or keywords. None is not given, and '' is NONE."""
        values: dict[str, Any] = {}
        for name, value in given.items():
            own = cls.name_of(name)
            if isinstance(value, list | tuple | set | dict):
                raise ParityError(f"the filter {name} takes one value, not several. Ask once for each.")
            if value is not None:
                values[own] = _checked(own, str(value).strip())
        return cls(**values)

    @classmethod
    def name_of(cls, name: str) -> str:
        """Return a field's name, from any of its spellings."""
        names = [field.name for field in fields(cls)]
        key = name.strip().lower().replace("-", "_")
        if (own := _OTHER_NAMES.get(key, key)) not in names:
            raise ParityError(f"there is no filter {name}. Choose among: {', '.join(sorted(names))}.")
        return own

    def given(self) -> dict[str, str]:
        """Return the fields that narrow, as text that `of` reads back."""
        return {
            name: "1" if value is True else value or NONE
            for name, value in vars(self).items()
            if value is not None and value is not False
        }

    def as_parameters(self) -> dict[str, str]:
        """Return the parameters of the saved queries, which know a file only by its dotted name."""
        found = self.given()
        if file := found.pop("file", None):
            found["test_file"] = typed_file(file)
        if path := _STARTS_WITH_PATH.match(found.get("text", "")):
            found["text"] = dotted(path[0]) + found["text"][path.end() :]
        return found


def _checked(name: str, value: str) -> str | bool | None:
    if name in _SWITCHES:
        if value.lower() not in (*_YES, *_NO):
            raise ParityError(f'the filter {name} is 1 or 0, not "{value}".')
        return value.lower() in _YES
    if name == "state":
        return State.of(value).value
    if choices := _CHOICES.get(name):
        if value.lower() not in choices:
            raise ParityError(f'the {name} is {" or ".join(choices)}, not "{value}".')
        return value.lower()
    # Every gap has a file, and any text holds the empty one, so these narrow nothing when empty.
    return (value or None) if name in ("file", "message", "text", "new_since", "test") else value
