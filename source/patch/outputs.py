"""Write a patch and its pull request's text, in place of nothing but what an earlier `unskip` wrote."""

from __future__ import annotations

import hashlib
import sqlite3
from pathlib import Path

from parity.core import files
from parity.core.errors import ParityError, ProtectedFile
from parity.queries.database import transaction
from parity.source.checkout import Checkout


def need_writable(db: sqlite3.Connection, checkout: Checkout, patch: Path, with_text: bool) -> None:
    """Refuses a patch's path if writing there, or writing its text beside it, would lose someone's work."""
    if patch.is_dir() or not patch.parent.is_dir():
        raise ParityError(f"cannot write {patch}. Give --patch a file in a folder that exists.")
    for path in (patch, _beside(patch)) if with_text else (patch,):
        files.need_replaceable(path)
        if why := _why_kept(db, checkout, path):
            raise ProtectedFile(f"{path} {why}, so it is not replaced. Give --patch another name, such as new.patch.")


def write(db: sqlite3.Connection, checkout: Checkout, patch: Path, diff: bytes, text: str | None) -> list[str]:
    """Writes both files, and returns warnings. They are checked again, since a trial can take hours."""
    need_writable(db, checkout, patch, with_text=False)
    _write(db, patch, diff)
    beside = _beside(patch)
    if why := _why_kept(db, checkout, beside):
        return [f"{beside} {why}, so it stays as it is. It is not the text of this patch."]
    if text and patch.is_file():
        _write(db, beside, text.encode(errors="backslashreplace"))
    elif beside.is_file():  # it speaks of an earlier patch
        beside.unlink()
    return []


def _beside(patch: Path) -> Path:
    return patch.with_name(f"{patch.name}.md")


def _why_kept(db: sqlite3.Connection, checkout: Checkout, path: Path) -> str | None:
    target, top = path.resolve(), checkout.folder.resolve()
    is_inside = target.is_relative_to(top)
    if is_inside and checkout.sha and target.relative_to(top).as_posix() in checkout.paths:
        return "is a file of the checkout"
    if path.is_dir():
        return "is a folder"
    if not path.is_file():
        return None
    content = path.read_bytes()
    if db.execute("select 1 from _patch_files where (name, digest) = (?, ?)", _mark(path, content)).fetchone():
        return None
    if is_inside:
        return "is a file of the checkout"
    return "was edited, or was not written by parity unskip with this database" if content else None


def _write(db: sqlite3.Connection, path: Path, content: bytes) -> None:
    with transaction(db):
        db.execute("insert or ignore into _patch_files values (?, ?)", _mark(path, content))
    with files.replacing(path) as draft:
        draft.write_bytes(content)


def _mark(path: Path, content: bytes) -> tuple[bytes, str]:
    return bytes(Path(path.resolve().name)), hashlib.sha256(content).hexdigest()
