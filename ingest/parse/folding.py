"""A shortcut for pytest's reports: let expat read each distinct test case once.

Nearly all of a big report's cases differ only in class, name and time. Those three are split off, the report is
rebuilt with one copy of each remainder, and `junit.py` reads that. Statuses and well-formedness are still decided
there. Whenever the rebuilt report might not mean the same, the shortcut declines.
"""

from __future__ import annotations

import re
from xml.parsers import expat

from parity.ingest.parse.junit import Suite, read_suites

# <testcase classname="TestCommonCUDA" name="test_out_abs_cuda_float32" time="0.012"
_HEAD = re.compile(r'<testcase classname="([^"]*)" name="([^"]*)" time="([^"]*)"')
_BLANK_HEAD = '<testcase classname="" name="" time=""'
_CAPTURED_OUTPUT = re.compile(r"<system-(out|err)>[^<]*</system-\1>")
_SPECIAL = b"&<" + bytes(range(32))
_SMALL = 2000
_LONGEST_CASE = 1 << 20


def read_folded(text: str) -> list[Suite] | None:
    """The same as `read_suites([text])`, or None."""
    if len(text) < _SMALL:
        return None
    parts = _HEAD.split(text)
    if not (rests := parts[4::4]):
        return None
    opening, closing = parts[0], rests.pop()
    distinct = list(dict.fromkeys(rests))
    rebuilt = _BLANK_HEAD.join([opening, *distinct, closing])
    if "<!" in rebuilt or "<?" in rebuilt:  # in a comment or CDATA, what looks like a tag is none
        return None
    if len(rebuilt) > _LONGEST_CASE and max(map(len, [opening, *distinct, closing])) > _LONGEST_CASE:
        return None
    kept = distinct
    if "<system-" in rebuilt:  # captured output is never stored, and makes equal cases differ
        kept = [_CAPTURED_OUTPUT.sub(r"<o/>", rest) for rest in distinct]
        rebuilt = _BLANK_HEAD.join([opening, *dict.fromkeys(kept), closing])
    read = dict.fromkeys(kept)
    suites = read_suites([rebuilt])
    holding = [suite for suite in suites if suite.names or suite.nameless]
    if len(holding) != 1 or (suite := holding[0]).nameless or not suite.plain or len(suite.names) != len(read) + 1:
        return None
    pick_of_kept = dict(zip(read, suite.picks, strict=False))
    pick_of = dict(zip(distinct, map(pick_of_kept.__getitem__, kept), strict=True))
    last = suite.picks[-1]
    suite.picks = list(map(pick_of.__getitem__, rests))
    suite.picks.append(last)
    suite.classnames, suite.names, suite.times = (_unescaped(parts[place::4]) for place in (1, 2, 3))
    return suites


def _unescaped(values: list[str]) -> list[str]:
    same = values[0] == values[-1] and values.count(values[0]) == len(values)
    if _is_plain(values[0] if same else "".join(values)):
        return values
    return [value if _is_plain(value) else _attribute(value) for value in values]


def _is_plain(value: str) -> bool:
    if value.isascii():
        return len(value.encode().translate(None, _SPECIAL)) == len(value)
    return "&" not in value and "<" not in value and value.isprintable()


def _attribute(value: str) -> str:
    found: list[str] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda _, attributes: found.append(attributes["v"])
    parser.Parse(f'<a v="{value}"/>', True)
    return found[0]
