"""The one way in which a document is shortened: each list says how much it leaves out, and where to find it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from parity.core.words import plural
from parity.render.document import Block, Document, Listing, Paragraph, Section, Sections, Tone

_LENGTHS = (0, 200, 500, 1000, 2000, 5000, 20_000)  # to which messages may be cut
_SMALLEST_ROW = 20  # bytes


class Cut(NamedTuple):
    """The most that is kept of each thing. None keeps all of it."""

    characters: int | None = None  # of a message
    rows: int | None = None
    sections: int | None = None


def and_more(count: int, noun: str = "") -> str:
    return f"… and {plural(count, f'more {noun}') if noun else f'{count:,} more'}"


def shortened(blocks: Iterable[Block], is_brief: bool, cut: Cut = Cut()) -> Iterator[Block]:  # noqa: B008
    """Yields the blocks, with each list ended at the cut and, if `is_brief`, at its own limit."""
    for block in blocks:
        if isinstance(block, Section):
            yield replace(block, blocks=list(shortened(block.blocks, is_brief, cut)))
        elif isinstance(block, Listing):
            kept = block.rows[: block.limit if is_brief else None]
            if isinstance(block, Sections):
                yield from shortened(kept := kept[: cut.sections], is_brief, cut)  # type: ignore[arg-type]
            else:
                kept = kept if block.limit is None else kept[: cut.rows]
                yield replace(block, rows=kept)  # type: ignore[arg-type]
            if hidden := len(block.rows) - len(kept):
                where = " See all with" if block.see_all else ""
                yield Paragraph(f"{and_more(hidden, block.noun)}.{where}", Tone.QUIET, code=block.see_all)
        else:
            yield block


def fitted(document: Document, write: Callable[[list[Block], Cut], str], max_bytes: int | None) -> str:
    """Returns the fullest text of at most `max_bytes`. Messages are cut first, then lists, then sections."""

    def text_at(cut: Cut) -> str:
        return write(list(shortened(document.blocks, document.is_brief, cut)), cut)

    def is_too_large(text: str) -> bool:
        return max_bytes is not None and len(text.encode(errors="replace")) > max_bytes

    if not is_too_large(text := text_at(cut := Cut())):
        return text
    counts = range((max_bytes or 0) // _SMALLEST_ROW + 1)
    for field, choices in zip(Cut._fields, (_LENGTHS, counts, counts), strict=True):
        if not is_too_large(text_at(cut := cut._replace(**{field: 0}))):
            cuts = [cut._replace(**{field: choice}) for choice in choices]
            return text_at(cuts[bisect_left(cuts, True, lo=1, key=lambda each: is_too_large(text_at(each))) - 1])
    return text_at(cut)
