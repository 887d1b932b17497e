"""A shortcut for pytest's reports: let expat read each distinct test case once.

Nearly all of a big report's cases differ only in class, name and time. Those three are split off, the report is
rebuilt with one copy of each remainder, and `junit.py` reads that. Encodings, statuses and well-formedness are still
decided there. Whenever the rebuilt report might not mean the same, the shortcut declines.
"""

from __future__ import annotations

import re
from collections import defaultdict
from itertools import count
from xml.parsers import expat

from parity.ingest.parse.junit import Suite, read_suites

# One character for each byte, both ways. Bytes that are not ASCII reach expat as they were.
_BYTES = "latin-1"
_DECLARATION = re.compile(r"(?:\xef\xbb\xbf)?(?:<\?xml\s[^>]*>)?")
# <testcase classname="TestCommonCUDA" name="test_out_abs_cuda_float32" time="0.012"
_HEAD = re.compile(r'<testcase classname="([^"]*+)" name="([^"]*+)" time="([0-9.]*+)"')
_BLANK_HEAD = '<testcase classname="" name="" time=""'
_CAPTURED_OUTPUT = re.compile(r"<system-(out|err)>[^<]*+</system-\1>")
_SPECIAL = b"&<" + bytes(range(32))
_SMALL = 2000
_LONGEST_CASE = 1 << 20


def read_folded(data: bytes) -> list[Suite] | None:
    """Returns the same as `read_suites([data])`, or None."""
    if len(data) < _SMALL:
        return None
    parts = _HEAD.split(data.decode(_BYTES))
    if not (rests := parts[4::4]):
        return None
    start, end = parts[0], rests.pop()
    declaration = match[0] if (match := _DECLARATION.match(start)) else ""
    distinct: dict[str, int] = defaultdict(count().__next__)
    places = list(map(distinct.__getitem__, rests))
    rebuilt = _BLANK_HEAD.join([start, *distinct, end])
    if len(rebuilt) > _LONGEST_CASE and max(map(len, [start, *distinct, end])) > _LONGEST_CASE:
        return None
    # Captured output is never stored, and makes equal cases differ.
    kept = _CAPTURED_OUTPUT.sub("<o/>", rebuilt).split(_BLANK_HEAD)[1:-1] if "<system-" in rebuilt else distinct
    read = dict.fromkeys(kept)
    rebuilt = _BLANK_HEAD.join([start, *read, end])
    if "<!" in rebuilt or rebuilt.find("<?", len(declaration)) >= 0:  # in a comment or CDATA, a tag is no tag
        return None
    suites = read_suites([rebuilt.encode(_BYTES)])
    holding = [suite for suite in suites if suite.names or suite.nameless]
    if len(holding) != 1 or (suite := holding[0]).nameless or not suite.plain or len(suite.names) != len(read) + 1:
        return None
    shape_of_kept = dict(zip(read, suite.shape_indexes, strict=False))
    shapes, last = list(map(shape_of_kept.__getitem__, kept)), suite.shape_indexes[-1]
    suite.shape_indexes = places if shapes == list(distinct.values()) else list(map(shapes.__getitem__, places))
    suite.shape_indexes.append(last)
    suite.classnames, suite.names = (_unescaped(parts[place::4], declaration) for place in (1, 2))
    suite.times = parts[3::4]
    return suites


def _unescaped(values: list[str], declaration: str) -> list[str]:
    if len(values) > 1 and values[0] == values[-1] and values.count(values[0]) == len(values):
        return _unescaped(values[:1], declaration) * len(values)  # one object, so later comparisons cost nothing
    if _is_plain("".join(values)):
        return values
    return [value if _is_plain(value) else _attribute(value, declaration) for value in values]


def _is_plain(value: str) -> bool:
    return value.isascii() and len(value.encode().translate(None, _SPECIAL)) == len(value)


def _attribute(value: str, declaration: str) -> str:
    found: list[str] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda _, attributes: found.append(attributes["v"])
    parser.Parse(f'{declaration}<a v="{value}"/>'.encode(_BYTES), True)
    return found[0]
