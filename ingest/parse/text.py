"""Text as people and tools really save it: encodings, colour codes, localised numbers and times."""

from __future__ import annotations

import codecs
import math
import re
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

LENIENT = "parity-cp1252"
ANSI = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]")

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_ZERO_PATTERNS = {"x000x000": "utf-32-le", "000x000x": "utf-32-be", "x0x0x0x0": "utf-16-le", "0x0x0x0x": "utf-16-be"}
# <?xml version="1.0" encoding="Shift_JIS"?>
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["']([\w.:-]+)""")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    return stray.decode("cp1252", "replace") if error.encoding == "utf-8" else "\ufffd", error.end


codecs.register_error(LENIENT, _as_cp1252)


def encoding_of(head: bytes) -> str:
    """A file's encoding, from its first bytes. Decode with `errors=LENIENT`: stray bytes are then Windows-1252."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if b"\0" in head[:8] and (wide := _ZERO_PATTERNS.get("".join("x" if byte else "0" for byte in head[:8]))):
        return wide
    if declared := _DECLARED.match(head):
        name = declared[1].decode()
        try:
            # A declaration that we could read as ASCII is wrong if it names a wide encoding.
            if b"<?xml".decode(name, LENIENT) == "<?xml" and codecs.lookup(name).name != "ascii":
                return name
        except (LookupError, UnicodeError):
            pass
    return "utf-8"


def seconds_of(text: str) -> float | None:
    """Reads 0.25, 0,25, 1,234.5, 1.234,5, 1 234,5 and 0.25s."""
    try:
        value = float(text)
    except ValueError:
        digits = re.sub(r"[\s'’]", "", text).removesuffix("s").replace("٫", ".")
        point = max(".,", key=digits.rfind)
        if digits.count(point) > 1:
            digits, point = digits.replace(point, ""), "."
        try:
            value = float(digits.replace("," if point == "." else ".", "").replace(",", "."))
        except ValueError:
            return None
    return value if math.isfinite(value) and value >= 0 else None


def microseconds_of(timestamp: str) -> int | None:
    """An ISO or mail-style time as microseconds since 1970. One without a zone is taken as UTC."""
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(timestamp.strip())
            since = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
        except (ValueError, OverflowError):
            continue
        return since // timedelta(microseconds=1) if moment.year > 1 else None
    return None
