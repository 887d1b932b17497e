"""Durations as text, one character for each, so that plain SQL reads one with `unicode(substr(...))`.

A character's code is the milliseconds plus 2, or 1 when there is no duration. UTF-8 spends a single byte on anything
under 126 ms. The rare duration of 50 seconds or more puts its higher digit in a second text. The macro `seconds` in
staging/macros/packing.sql reads the same texts.
"""

from __future__ import annotations

import sys
from array import array
from collections.abc import Sequence

_NO_DURATION = 1
_OFFSET = 2
_BASE = 50_000  # below the surrogates
_UTF32 = f"utf-32-{sys.byteorder[0]}e"
LOWEST_DIGIT = "\x01"  # a text of higher digits may leave these off its end


def milliseconds(seconds: float | None) -> int | None:
    """None for a time too long to store: 28 days."""
    return None if seconds is None or seconds * 1000 > _BASE * _BASE - 1 - _OFFSET else round(seconds * 1000)


def code_of(seconds: float | None) -> int:
    ms = milliseconds(seconds)
    return _NO_DURATION if ms is None else ms + _OFFSET


def total_milliseconds(codes: Sequence[int]) -> int:
    return sum(codes) - _OFFSET * len(codes) + codes.count(_NO_DURATION) * (_OFFSET - _NO_DURATION)


def to_text(codes: Sequence[int]) -> tuple[str | None, str]:
    """The higher and the lower digits."""
    if max(codes, default=0) <= _BASE:
        return None, array("I", codes).tobytes().decode(_UTF32)
    high, low = [(code - 1) // _BASE + 1 for code in codes], [(code - 1) % _BASE + 1 for code in codes]
    return to_text(high)[1], to_text(low)[1]


def from_text(high: str | None, low: str) -> list[float | None]:
    """In seconds."""
    seconds = list(map(_SECONDS.__getitem__, low))
    for place, digit in enumerate(high or ""):
        if digit != LOWEST_DIGIT:
            seconds[place] = _seconds((ord(digit) - 1) * _BASE + ord(low[place]))
    return seconds


def milliseconds_in(high: str | None, low: str) -> int:
    """Returns the sum of the durations."""
    if high:
        return sum(round(seconds * 1000) for seconds in from_text(high, low) if seconds)
    return total_milliseconds(low.encode() if low.isascii() else array("I", low.encode(_UTF32)))


def _seconds(code: int) -> float | None:
    return None if code == _NO_DURATION else (code - _OFFSET) / 1000


class _Seconds(dict[str, float | None]):
    def __missing__(self, digit: str) -> float | None:
        return self.setdefault(digit, _seconds(ord(digit)))


_SECONDS = _Seconds()
