"""Walk a file, and the archives inside it, within limits. Nothing is written to disk under its own name."""

from __future__ import annotations

import errno
import io
import lzma
import shutil
import struct
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import IO, NamedTuple, cast

from isal import igzip, isal_zlib

from parity.ingest.parse.records import GIB, MAX_FILE_BYTES, Damaged

MAX_ARCHIVE_BYTES = 16 * GIB
MAX_MEMBERS = 200_000
MAX_NESTING = 3
_IN_MEMORY = 16 << 20
_PIECE = 256 << 10  # fits the processor's cache, which halves the time to inflate
_MANY_MEMBERS = 5_000
_ZIP_HEADER = struct.Struct("<6xH18xHH")  # its flags, and the lengths of the name and extra field that follow it
_UTF8_NAME = 0x800  # among the flags
_TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_UNREADABLE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    cast("type[Exception]", isal_zlib.error),
    lzma.LZMAError,
    EOFError,
    OSError,
    RuntimeError,  # an encrypted member, or an unknown compression
    ValueError,
)

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
Route = tuple[str, ...]  # folders, archives and members, outermost first


class Member(NamedTuple):
    """A file, valid until the walk moves on. With a `problem`, it cannot be read, and might have held any tests."""

    route: Route
    size: int
    opener: Opener
    problem: str | None = None


@dataclass
class _Budget:
    """Shared by an archive and all those inside it."""

    size: int = 0
    members: int = 0

    def spend(self, size: int, members: int = 1) -> None:
        self.size += size
        self.members += members
        if self.size > MAX_ARCHIVE_BYTES:
            raise Damaged("it inflates past the limit of 16 GiB")
        if self.members > MAX_MEMBERS:
            raise Damaged(f"it has more members than the limit of {MAX_MEMBERS:,}")


def is_archive(name: str) -> bool:
    return name.lower().endswith((".zip", *_TARS))


def is_passed_over(name: str) -> bool:
    return (name.startswith(".") and name not in (".", "..")) or name in ("node_modules", "__MACOSX")


def walk(archive: Member, depth: int = 1, budget: _Budget | None = None) -> Iterator[Member]:
    """Yields the files in an archive. Raises Damaged, after which what it gave so far is void."""
    budget = budget or _Budget()
    if depth > MAX_NESTING:
        yield archive._replace(problem=f"archives are nested past the limit of {MAX_NESTING} deep")
        return
    try:
        with archive.opener() if depth == 1 else _copied(archive.opener, MAX_ARCHIVE_BYTES) as stream:
            for member in (_zip if archive.route[-1].lower().endswith(".zip") else _tar)(stream, archive.route, budget):
                if member.problem:
                    yield member
                elif not any(map(is_passed_over, member.route[len(archive.route) :])):
                    yield from walk(member, depth + 1, budget) if is_archive(member.route[-1]) else [member]
    except _UNREADABLE as error:
        _unless_disk_full(error)
        if depth == 1:
            raise Damaged(f"it is not a readable archive ({error})") from None
        yield archive._replace(problem=f"it is not a readable archive ({error})")


@contextmanager
def inflated(member: Member) -> Iterator[tuple[IO[bytes], int]]:
    """Yields a report or log as a seekable stream, with its size. Raises Damaged."""
    if member.size > MAX_FILE_BYTES:
        raise Damaged("it is larger than the limit of 1 GiB")
    try:
        with member.opener() as raw:
            stream = io.BytesIO(raw.read()) if member.size <= _IN_MEMORY else raw
            is_gzipped = stream.read(2) == b"\x1f\x8b"  # the name cannot tell: S3 serves a gzipped log under its job id
            stream.seek(0)
            if member.route[-1].endswith(".xml") or not is_gzipped:
                yield stream, member.size
                return
            with _copied(lambda: cast("IO[bytes]", igzip.IGzipFile(fileobj=stream)), MAX_FILE_BYTES) as plain:  # type: ignore[no-untyped-call]
                size = plain.seek(0, io.SEEK_END)
                plain.seek(0)
                yield plain, size
    except _UNREADABLE as error:
        _unless_disk_full(error)
        raise Damaged(f"it cannot be read ({error})") from None


def _unless_disk_full(error: Exception) -> None:
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        raise error


@contextmanager
def _copied(opener: Opener, limit: int) -> Iterator[IO[bytes]]:
    with opener() as source:
        head = io.BytesIO()
        while head.tell() < _IN_MEMORY:
            if not head.write(source.read(_PIECE)):
                head.seek(0)
                yield head
                return
        # Measure before copying, so that what is past the limit never fills the disk.
        size = head.tell()
        while data := source.read(_PIECE):
            if (size := size + len(data)) > limit:
                raise Damaged(f"it inflates past the limit of {limit // GIB} GiB")
        source.seek(0)
        with _spooled(source) as copy:
            yield copy


@contextmanager
def _spooled(source: IO[bytes]) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(source, copy)
        copy.seek(0)
        yield copy


def _route(outer: Route, name: str) -> Route:
    return (*outer, *[part for part in name.replace("\\", "/").split("/") if part not in ("", ".")])


def _zip(stream: IO[bytes], route: Route, budget: _Budget) -> Iterator[Member]:
    with zipfile.ZipFile(stream) as archive:
        budget.spend(sum(info.file_size for info in archive.infolist()), len(archive.infolist()))
        for info in archive.infolist():
            name, start = _header(stream, info)
            opener = partial(_unzipped, archive, info, stream, start)
            member = Member(_route(route, info.filename), info.file_size, opener)
            if name != info.orig_filename:  # no checksum covers a name, and it says whose results these are
                yield member._replace(problem="its name in the archive is garbled")
            elif info.filename and not info.is_dir():
                yield member


def _header(stream: IO[bytes], info: zipfile.ZipInfo) -> tuple[str | None, int]:
    """Returns the name that stands before a member's data, if it can be read, and where that data begins."""
    with suppress(*_UNREADABLE, struct.error):
        stream.seek(info.header_offset)
        flags, name_length, extra_length = _ZIP_HEADER.unpack(stream.read(_ZIP_HEADER.size))
        name = stream.read(name_length).decode("utf-8" if flags & _UTF8_NAME else "cp437")
        return name, stream.tell() + extra_length
    return None, 0


def _unzipped(archive: zipfile.ZipFile, info: zipfile.ZipInfo, stream: IO[bytes], start: int) -> IO[bytes]:
    """Returns the member's stream. Most reports are small, and take zipfile longer to open than to parse.

    So they are inflated in one call. Unless that gives just the size and checksum that are listed, zipfile has its turn.
    """
    if info.compress_type == zipfile.ZIP_DEFLATED and max(info.file_size, info.compress_size) <= _IN_MEMORY:
        with suppress(*_UNREADABLE):
            stream.seek(start)
            inflater = isal_zlib.decompressobj(-isal_zlib.MAX_WBITS)
            data = inflater.decompress(stream.read(info.compress_size), info.file_size + 1)
            if (len(data), isal_zlib.crc32(data)) == (info.file_size, info.CRC):
                return io.BytesIO(data)
    return archive.open(info)


def _within_budget(archive: tarfile.TarFile, budget: _Budget) -> Iterator[tarfile.TarInfo]:
    """Yields a tar's members. Once it proves large, the rest is listed before any more of it is parsed."""
    rest = []
    while info := archive.next():
        budget.spend(info.size)
        if budget.members > _MANY_MEMBERS or budget.size > GIB:
            rest.append(info)
        else:
            yield info
    yield from rest


def _extracted(archive: tarfile.TarFile, info: tarfile.TarInfo, spool: bool) -> AbstractContextManager[IO[bytes]]:
    """Returns the member's stream. `spool` copies it out, since going back in a compressed tar inflates it all again."""
    member = cast("IO[bytes]", archive.extractfile(info))
    return _spooled(member) if spool else member


def _tar(stream: IO[bytes], route: Route, budget: _Budget) -> Iterator[Member]:
    with tarfile.open(fileobj=stream) as archive:
        for info in _within_budget(archive, budget):
            if info.isfile():
                spool = info.size > _IN_MEMORY and archive.fileobj is not stream
                yield Member(_route(route, info.name), info.size, partial(_extracted, archive, info, spool))
        # tarfile takes a cut between two members for the end. A whole tar closes with a block of zeros.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it is cut short")
