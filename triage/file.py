"""The text file that a team keeps in git: sorted JSON Lines, one entry a line. docs/triage.md defines it."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache, lru_cache
from json.encoder import encode_basestring as _quoted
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


def parse(data: bytes, path: Path, expected: set[bytes]) -> Contents:
    """Returns the entries, from both halves of a conflict. A bad line refuses the file: writing it back would drop that line.

    A line that is among the `expected` is taken out of that set, and is not read.
    """
    contents, versions, now = Contents([], [], False), [], stamp()
    in_ancestor = needs_repair = False
    for number, raw in enumerate(data.splitlines(), 1):
        if raw in expected and not in_ancestor:
            expected.remove(raw)
            continue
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
    return of_lines(map(line_of, sorted(entries)))


def of_lines(lines: Iterable[bytes]) -> bytes:
    return b"\n".join([json.dumps({"format": TRIAGE_FORMAT, "version": _VERSION}).encode(), *lines, b""])


def amended(rendered: bytes, entries: Iterable[Entry]) -> bytes:
    """Returns a file that `render` made, with these entries added or replaced. It decodes only the lines that it compares."""
    lines, decode = rendered.split(b"\n")[:-1], msgspec.json.Decoder(_Line).decode

    @cache
    def key_at(number: int) -> tuple[Test, str, str]:
        line = decode(lines[number])
        return _subject(line), line.field, line.config

    result, done = lines[:1], 1
    for entry in sorted(entries):
        is_next = done == len(lines) or entry.key <= key_at(done)  # as in a large edit
        place = done if is_next else bisect_left(range(len(lines)), entry.key, lo=done, key=key_at)
        result += [*lines[done:place], line_of(entry)]
        done = place + (place < len(lines) and key_at(place) == entry.key)
    return b"\n".join([*result, *lines[done:], b""])


def line_of(entry: Entry) -> bytes:
    """Returns the entry as `json.dumps` would write it, which takes several times as long."""
    (file, test_class, name), field, config, value, updated_at, replaced, seen, rivals = entry
    if not file and is_signature(entry.test):
        text = f'{{"signature": {_quoted(name)}'
    else:
        text = f'{{"test_file": {_quoted(file)}, "test_class": {_quoted(test_class)}, "test_name": {_quoted(name)}'
    text += f', "field": {_quoted(field)}, "config": {_quoted(config)}, "value": {_quoted(value)}'
    text += f', "updated_at": {_quoted(updated_at)}'
    for key, items in (
        (("replaced", replaced), ("rivals", rivals), ("seen", seen)) if replaced or rivals or seen else ()
    ):
        if items:
            text += f', "{key}": [{", ".join(map(_quoted, items))}]'
    text += f', "id": "{entry.id}"}}'
    for line_break in "" if text.isascii() else "\x85\u2028\u2029":  # to some editors
        text = text.replace(line_break, f"\\u{ord(line_break):04x}")
    return text.encode()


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
    file, test_class, name = names = line.test_file, line.test_class, line.test_name
    if line.signature is None and file is not None and test_class is not None and name is not None:
        return Test(file, test_class, name)
    if line.signature is not None and names == (None, None, None) and not line.config:
        return subject_of(line.signature)
    raise ValueError("it needs `test_file`, `test_class` and `test_name`, or else a `signature` and no `config`")


@lru_cache(1024)  # the entries of one edit share their time
def _time(text: str) -> str:
    moment = datetime.fromisoformat(text)
    if moment.year > 9000:
        raise ValueError("its time is so far ahead that no edit could follow it")
    return stamp(moment.replace(tzinfo=moment.tzinfo or UTC))


def _entry(line: _Line, now: str) -> Entry:
    time, field = _time(line.updated_at.strip() or now), line.field.strip()
    subject, value = _subject(line), checked(field, line.value)
    return Entry(subject, field, line.config, value, time, line.replaced, line.seen, line.rivals)
