"""Keep a report's file that a person has typed into, when a new report takes its name."""

from __future__ import annotations

import hashlib
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from parity.core import terminal
from parity.core.files import need_replaceable, replacing, replacing_text

_RECORD = ".parity-written"  # a line for each file: its digest as it was written, then its name


@contextmanager
def keeping_edits(folder: Path, names: Collection[str]) -> Iterator[None]:
    """Goes around the writing of these files. Any that is not as parity left it is first copied to another name."""
    record = folder / _RECORD
    lines = record.read_text(encoding="utf-8", errors="replace").splitlines() if record.is_file() else []
    written = {name: digest for digest, _, name in (line.partition("  ") for line in lines)}
    for path in (folder / name for name in names):
        need_replaceable(path)
        if path.is_file() and (digest := _digest(path)) != written.get(path.name):
            kept = path.with_stem(f"{path.stem}.kept-{digest[:8]}")
            with replacing(kept) as draft:
                shutil.copyfile(path, draft)
            terminal.note(f"{path} may hold a person's edits, so it is kept as {kept.name}")
    yield
    written |= {name: _digest(folder / name) for name in names if (folder / name).is_file()}
    with replacing_text(record) as file:
        file.writelines(f"{digest}  {name}\n" for name, digest in sorted(written.items()))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
