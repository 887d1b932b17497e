"""Tell an edit from what a spreadsheet does to the letters that its encoding lacks."""

from __future__ import annotations

import re
import unicodedata


def is_same_but_for_question_marks(cell: str, original: str) -> bool:
    """Returns whether only lost letters differ: 张伟 comes back as ??, and an emoji may take two."""
    forms = (
        "".join(letter if letter.isascii() or letter in cell else "?" * _width(letter, wide) for letter in original)
        for wide in (False, True)
    )
    return any(cell.split() == form.split() for form in forms)


def may_have_lost_letters(cell: str, original: str, encoding_is_guessed: bool) -> bool:
    """Returns whether the cell is edited and has such question marks too, has L for Ł, or was read in the wrong encoding."""
    lost = {letter for letter in original if not letter.isascii()} - set(cell)
    if not lost:
        return False
    if cell.count("?") > original.count("?"):
        return True
    if encoding_is_guessed and not cell.isascii() and _ascii_words(cell) == _ascii_words(original):
        return True
    return len(cell) == len(original) and all(
        new == old or (old in lost and new.isascii() and _has_ascii_likeness(old))
        for new, old in zip(cell, original, strict=True)
    )


def _width(letter: str, wide: bool) -> int:
    return len(letter.encode("utf-16-le", "replace")) // 2 if wide else 1


def _ascii_words(text: str) -> list[str]:
    return re.findall(r"[!-~]+", text)


def _has_ascii_likeness(letter: str) -> bool:
    """Windows-1252 holds é, so e in its place was typed."""
    is_like = not letter.isalpha() or unicodedata.name(letter, "").startswith(("LATIN", "GREEK"))
    return is_like and not letter.encode("cp1252", "ignore")
