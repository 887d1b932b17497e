"""A shortcut for pytest's reports: let expat read each distinct test case once.

Nearly all cases differ only in class, name and time. Those three are split off. `junit.py` reads each remainder by
itself, and the report with only its last case, so encodings, statuses and well-formedness are still decided there.
Whenever the pieces might not mean the same as the whole, the shortcut declines.
"""

from __future__ import annotations

import re
from functools import lru_cache
from xml.parsers import expat

from parity.ingest.parse.junit import Shape, Suite, read_suites

# One character for each byte, both ways. Bytes that are not ASCII reach expat as they were.
_BYTES = "latin-1"
_DECLARATION = re.compile(r"(?:\xef\xbb\xbf)?(?:<\?xml\s[^>]*>)?")
# <testcase classname="TestCommonCUDA" name="test_out_abs_cuda_float32" time="0.012"
_HEAD = re.compile(r'<testcase classname="([^"]*+)" name="([^"]*+)" time="([^"]*+)"')
_BLANK_HEAD = '<testcase classname="" name="" time=""'
_CAPTURED_OUTPUT = re.compile(r"<system-(out|err)>[^<]*+</system-\1>")
_SPECIAL = b"&<" + bytes(range(32))
_SMALL = 2000
_RECURRING = 1000  # a longer remainder is a traceback, and is not remembered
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
    distinct = list(dict.fromkeys(rests))
    rebuilt = _BLANK_HEAD.join([start, *distinct, end])
    if len(rebuilt) > _LONGEST_CASE and max(map(len, [start, *distinct, end])) > _LONGEST_CASE:
        return None
    # Captured output is never stored, and makes equal cases differ.
    kept = _CAPTURED_OUTPUT.sub("<o/>", rebuilt).split(_BLANK_HEAD)[1:-1] if "<system-" in rebuilt else distinct
    frame = start + _BLANK_HEAD + end
    if _may_hide_tags(frame[len(declaration) :]):
        return None
    try:
        suites = read_suites([frame.encode(_BYTES)])
        if not (suite := _of_one_case(suites)):
            return None
        (last,), shapes, index_of = suite.shapes, dict[Shape, int](), {}
        for rest in dict.fromkeys(kept):
            read = _remembered_shape if len(rest) < _RECURRING else _shape
            if not (shape := read(declaration, suite.depth, rest)):
                return None
            index_of[rest] = shapes.setdefault(shape, len(shapes))
    except expat.ExpatError:  # a suite may end between two cases
        return None
    index_of = dict(zip(distinct, map(index_of.__getitem__, kept), strict=True))
    suite.shapes, suite.shape_indexes = shapes, list(map(index_of.__getitem__, rests))
    suite.shape_indexes.append(shapes.setdefault(last, len(shapes)))
    suite.classnames, suite.names, suite.times = (_unescaped(parts[place::4], declaration) for place in (1, 2, 3))
    return suites


def _shape(declaration: str, depth: int, rest: str) -> Shape | None:
    """Returns what a remainder says, in a suite this deep. None unless it ends its case, and holds no other case or suite."""
    if _may_hide_tags(rest):
        return None
    suites = read_suites(
        [f"{declaration}{'<testsuite>' * depth}{_BLANK_HEAD}{rest}{'</testsuite>' * depth}".encode(_BYTES)]
    )
    return next(iter(suites[-1].shapes)) if len(suites) == depth and _of_one_case(suites) else None


_remembered_shape = lru_cache(2048)(_shape)  # most reports have the same few


def _may_hide_tags(text: str) -> bool:
    return "<!" in text or "<?" in text  # in a comment or CDATA, a tag is no tag


def _of_one_case(suites: list[Suite]) -> Suite | None:
    """Returns the suite that holds the only case, as its direct child."""
    holding = [suite for suite in suites if suite.names or suite.nameless]
    if len(holding) != 1 or (suite := holding[0]).nameless or not suite.plain or len(suite.names) != 1:
        return None
    return suite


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
