"""The text file that a team keeps in git: sorted JSON Lines, one entry a line. docs/triage.md defines it."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from parity.core.errors import ParityError
from parity.core.files import TRIAGE_FORMAT
from parity.questions.scope.lookup import Test
from parity.triage.entries import Entry, checked, is_signature, stamp, subject_of

_VERSION = 3
_VERSIONS = (1, 2, _VERSION)
_CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
_to_json = json.JSONEncoder(ensure_ascii=False).encode


class _Line(msgspec.Struct, forbid_unknown_fields=True):
    field: str
    value: str
    test_file: str | None = None
    test_class: str | None = None
    test_name: str | None = None
    signature: str | None = None
    config: str = ""
    updated_at: str = ""
    replaced: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    seen: tuple[str, ...] = ()
    id: str = ""


class Contents(NamedTuple):
    entries: list[Entry]
    without_id: list[Entry]  # from an earlier version, or typed: these cannot say whether they were edited by hand
    needs_repair: bool  # it has conflict markers, a line that a person wrote, or not exactly one header


def parse(data: bytes, path: Path) -> Contents:
    """Returns the entries, from both halves of a conflict. A bad line refuses the file: writing it back would drop that line."""
    contents, versions, now = Contents([], [], False), [], stamp()
    in_ancestor = needs_repair = False
    for number, raw in enumerate(data.splitlines(), 1):
        line = _text(raw, path, number).strip().lstrip("\ufeff")
        if line.startswith(_CONFLICT_MARKERS):
            in_ancestor, needs_repair = line.startswith("|"), True
        elif line and not in_ancestor:
            try:
                record = msgspec.json.decode(line, type=dict[str, Any])
                if record.get("format") == TRIAGE_FORMAT:
                    versions.append(record.get("version"))
                else:
                    fields = msgspec.convert(record, _Line)
                    entry = _entry(fields, now)
                    if fields.id not in ("", entry.id):
                        entry, needs_repair = entry.edited_from(fields.id), True
                    (contents.entries if fields.id else contents.without_id).append(entry)
                    needs_repair |= not fields.updated_at
            except (msgspec.DecodeError, ValueError, RecursionError, OverflowError, ParityError) as error:
                raise ParityError(
                    f"{path}, line {number}, is not a triage entry: {str(error).rstrip('.')}. "
                    "Mend or delete that line. To load a spreadsheet, use: parity triage import"
                ) from None
            if versions and versions[-1] not in _VERSIONS:
                raise ParityError(
                    f"{path} has version {versions[-1]!r}, which this parity does not know. Upgrade parity."
                )
    needs_repair |= len(versions) != 1 or (versions == [_VERSION] and bool(contents.without_id))
    return contents._replace(needs_repair=needs_repair)


def render(entries: Iterable[Entry]) -> bytes:
    return amended(_line({"format": TRIAGE_FORMAT, "version": _VERSION}), entries)


def amended(rendered: bytes, entries: Iterable[Entry]) -> bytes:
    """Returns a file that `render` made, with these entries added or replaced. It decodes only the lines that it compares."""
    lines = rendered.splitlines(keepends=True)

    @cache
    def key_at(number: int) -> tuple[Test, str, str]:
        line = msgspec.json.decode(lines[number], type=_Line)
        return _subject(line), line.field, line.config

    result, done = lines[:1], 1
    for entry in sorted(entries):
        place = bisect_left(range(len(lines)), entry.key, lo=done, key=key_at)
        result += [*lines[done:place], _line(_record(entry))]
        done = place + (place < len(lines) and key_at(place) == entry.key)
    return b"".join(result + lines[done:])


def _record(entry: Entry) -> dict[str, object]:
    current = {"field": entry.field, "config": entry.config, "value": entry.value, "updated_at": entry.updated_at}
    past = {"replaced": entry.replaced, "rivals": entry.rivals, "seen": entry.seen, "id": entry.id}
    subject = {"signature": entry.test.test_name} if is_signature(entry.test) else entry.test._asdict()
    return {**subject, **current, **{key: value for key, value in past.items() if value}}


def _line(record: dict[str, object]) -> bytes:
    text = _to_json(record)
    for line_break in "\x85\u2028\u2029":  # to some editors
        if line_break in text:
            text = text.replace(line_break, f"\\u{ord(line_break):04x}")
    return f"{text}\n".encode()


def _text(line: bytes, path: Path, number: int) -> str:
    """Returns the line as UTF-8. No other encoding is tried: one stray byte would garble every other accent in the file."""
    try:
        return line.decode()
    except UnicodeDecodeError as error:
        raise ParityError(
            f"{path}, line {number}, is not UTF-8: it has the byte 0x{line[error.start]:02X}. Nothing was changed. "
            "Type that character again in an editor set to UTF-8, or convert the file if all of it is in another encoding."
        ) from None


def _subject(line: _Line) -> Test:
    match line.test_file, line.test_class, line.test_name, line.signature:
        case str(test_file), str(test_class), str(test_name), None:
            return Test(test_file, test_class, test_name)
        case None, None, None, str(signature) if not line.config:
            return subject_of(signature)
    raise ValueError("it needs `test_file`, `test_class` and `test_name`, or else a `signature` and no `config`")


def _entry(line: _Line, now: str) -> Entry:
    moment = datetime.fromisoformat(line.updated_at.strip() or now)
    if moment.year > 9000:
        raise ValueError("its time is so far ahead that no edit could follow it")
    field, time = line.field.strip(), stamp(moment.replace(tzinfo=moment.tzinfo or UTC))
    subject, value = _subject(line), checked(field, line.value)
    return Entry(subject, field, line.config, value, time, line.replaced, line.seen, line.rivals)
