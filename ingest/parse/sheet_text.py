"""The text of a CSV or TSV file, in whichever encoding a spreadsheet saved it."""

from __future__ import annotations

import codecs
import gzip
import math
import re
import zlib
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.files import encoding_of

_LARGEST = 1 << 30
_USUAL = "cp1252"
_CODE_PAGES = [_USUAL, "cp1250", "cp1251", "gb18030", "big5", "cp932", "cp949"]
_CLEARLY_BETTER = 0.4  # in the library's measure of mess. A name or two fit most code pages equally well.
_CELL = re.compile(rb'[^,;\t\r\n"]+')
# Two bytes beyond ASCII in a row, as other scripts have and Western names and prices have not
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{2}")


class SheetText(NamedTuple):
    text: str
    guessed: str | None  # the encoding, where the file does not show it


def text_of(path: Path, encoding: str | None) -> SheetText:
    data = _bytes_of(path)
    if data.startswith(b"PK\x03\x04"):
        raise ParityError(
            f"{path} is a workbook or an archive, not text. Name a workbook .xlsx, and unpack an archive."
        )
    guessed = None
    try:
        if not encoding:
            encoding = encoding_of(data)
            if encoding == "utf-8-sig" and not _is_utf8(data):
                encoding = guessed = _guess(data)
        text = data.decode(encoding)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise ParityError(
            f"{path}, line {line}: not text in {encoding}. Name its encoding with --encoding, or save it as UTF-8."
        ) from None
    except LookupError:
        raise ParityError(f"{encoding} is not an encoding. Give one such as cp1252, cp1250 or gbk.") from None
    return SheetText(text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").removesuffix("\x1a"), guessed)


def _bytes_of(path: Path) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            if path.is_file():  # measured first, and without holding any of it. A pipe cannot be.
                file.seek(_LARGEST)
                _need_no_more(path, file.read(1))
                file.seek(0)
            data = b"".join(islice(iter(lambda: file.read(1 << 20), b""), _LARGEST >> 20))
            _need_no_more(path, file.read(1))
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ParityError(f"{path} is damaged ({error}). Save or download it again.") from None
    return data


def _need_no_more(path: Path, beyond_limit: bytes) -> None:
    if beyond_limit:
        raise ParityError(f"{path} is larger than the limit of 1 GiB for a sheet. Check the path.")


def _is_utf8(data: bytes) -> bool:
    """Returns whether it is UTF-8. A byte order mark settles it: one stray byte must not garble every other accent."""
    if data.startswith(codecs.BOM_UTF8):
        return True
    return b"\0" not in data[:2] and (data.isascii() or data.decode(errors="ignore").encode() == data)


def _guess(data: bytes) -> str:
    """Returns the likeliest encoding of the cells that could be another script. Names and messages would outweigh them."""
    from charset_normalizer import from_bytes

    if b"\0" in data[:2]:
        return "utf_16_le" if data[0] else "utf_16_be"
    cells = islice((cell[0] for cell in _CELL.finditer(data) if _NOT_WESTERN.search(cell[0])), 2000)
    matches = from_bytes(b" ".join(dict.fromkeys(cells)), cp_isolation=_CODE_PAGES, threshold=math.inf)
    if (best := matches.best()) is None or not best.raw:
        return _USUAL
    usual = [match for match in matches if _USUAL in match.could_be_from_charset]
    return _USUAL if usual and usual[0].chaos - best.chaos < _CLEARLY_BETTER else best.encoding
