"""Repair what test runners write into XML and expat refuses, without hiding real damage."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from typing import IO

from parity.core.files import decode, encoding_of
from parity.ingest.parse.records import MAX_MESSAGE_BYTES, Damaged

_CHUNK = 1 << 20
# <?xml version="1.0" encoding="Shift_JIS"?>
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)""")
_DECLARATION = re.compile(r"[\s\ufeff]*(?:<\?xml\s[^>]*>)?")
# Each pattern starts with fixed text, which makes the search many times quicker.
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
# A colour code, or any character but white space: &#27;[0m, &#x0;
_REFERENCE = re.compile(r"&#(?:(?:0*27|x0*1[bB]);\[[0-9;]*[A-Za-z]|(?!10;|13;|9;)(?:x[0-9a-fA-F]{1,8}|[0-9]{1,8});)")
_FORBIDDEN = [*(chr(code) for code in range(32) if chr(code) not in "\t\n\r"), "\ufffe", "\uffff"]
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# All that may stand before the root, then the root's name.
_ROOT = re.compile(
    r"(?:[\s\ufeff]++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)*+<(?:[\w.-]+:)?([^\W\d][\w.-]*+)[\s/>]",
    re.DOTALL,
)
_INNER_ELEMENT = re.compile(r"test.*|failure|error|skipped|rerun|flaky\w+|propert(?:y|ies)|system-(?:out|err)")
_LAST_TAG = re.compile(rb"</(?:[\w.-]+:)?testsuites?\s*>[\s\x1a]*\Z")
_HOLE = "\0" * 64
_LONG_VALUE = re.compile(rf"""=(?:"[^"<]{{{_CHUNK},}}+"|'[^'<]{{{_CHUNK},}}+')""")


def repaired(data: bytes) -> str:
    """Returns a report as text that expat takes. Raises ParityError if it is not text."""
    declared = _declared_encoding(data)
    text = data.decode(declared, "replace") if declared else decode(data, "the report")
    return _repair(_DECLARATION.sub("", text, count=1).rstrip("\0\x1a"))


def repaired_pieces(stream: IO[bytes]) -> Iterator[str]:
    """Yields the same for a report too large to hold, in pieces that each end before a tag."""
    data = stream.read(_CHUNK)
    decoder = codecs.getincrementaldecoder(_declared_encoding(data) or encoding_of(data))("replace")
    held = [_DECLARATION.sub("", decoder.decode(data), count=1)]
    while data := stream.read(_CHUNK):
        before, bracket, after = decoder.decode(data).rpartition("<")
        if bracket:
            yield _repair("".join([*held, before]))
            held.clear()
        held.append(bracket + after)
    yield _repair("".join([*held, decoder.decode(b"", final=True)]).rstrip("\0\x1a"))


def other_root(head: bytes) -> str | None:
    """Returns the root of XML that cannot be parsed, if it is plainly no report."""
    text = head.decode(encoding_of(head), "replace")
    root = _ROOT.match(text)
    return root[1] if root and not root[1].startswith("test") and "<testcase" not in text else None


def lost_its_start(root: str, tail: bytes) -> bool:
    """Returns whether what seems XML of another kind opens inside a report, and closes as one."""
    return bool(_INNER_ELEMENT.fullmatch(root) and _LAST_TAG.search(tail.replace(b"\0", b"")))  # UTF-16 too


def _declared_encoding(head: bytes) -> str | None:
    """Returns the declared encoding, or None. UTF-8 and ASCII give None too: runners declare them whatever they write."""
    try:
        name = codecs.lookup(declared[1].decode()).name if (declared := _DECLARED.match(head)) else "utf-8"
        return name if name not in ("utf-8", "ascii") and b"<?xml".decode(name) == "<?xml" else None
    except (LookupError, UnicodeError):
        return None


def _repair(text: str) -> str:
    """Returns the text without what XML forbids but test runners write."""
    if _HOLE in text:
        raise Damaged("part of it is overwritten with zeros")
    if len(text) > 2 * _CHUNK:
        text = _LONG_VALUE.sub(_shortened, text)
    text = _COLOUR.sub("", _REFERENCE.sub(_legal, text))
    for character in _FORBIDDEN:
        if character in text:
            text = text.replace(character, "")
    return text if text.isascii() else _SURROGATE.sub("", text)


def _legal(match: re.Match[str]) -> str:
    found = match[0]
    if found.endswith(";"):
        code = int(found[3:-1], 16) if found[2] == "x" else int(found[2:-1])
        if code in (9, 10, 13) or 0x20 <= code < 0xD800 or 0xE000 <= code < 0xFFFE or 0x10000 <= code < 0x110000:
            return found
    return ""


def _shortened(match: re.Match[str]) -> str:
    # Expat rescans an unfinished tag for each megabyte it is fed, and only the ends of a message are kept anyway.
    keep = 6 * MAX_MESSAGE_BYTES
    return re.sub(r"&[#\w]{0,12}$", "", match[0][:keep]) + match[0][-keep:]
