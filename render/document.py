"""What every answer is laid out as, and the one way to shorten it: each list says how much it leaves out."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any, NamedTuple, Self

from parity.core.words import plural, short
from parity.questions.notices import Notice

TABLE_ROWS = 50
_LENGTHS = (0, 200, 500, 1000, 2000, 5000, 20_000)  # to which messages may be cut
_SMALLEST_ROW = 20  # bytes
_TRIED_ROWS = (1000, 2000, 4000, 8000, 16_000)


class Tone(StrEnum):
    """How much a line stands out. The values are a terminal's styles."""

    PLAIN = ""
    STRONG = "bold"
    QUIET = "dim"
    CAUTION = "yellow"
    BAD = "red"


class Link(NamedTuple):
    text: str
    url: str


class Message(NamedTuple):
    """Long text, of which a terminal shows the summary, on a line of its own."""

    summary: str
    text: str


class Name(NamedTuple):
    """Something to copy, which a terminal never cuts."""

    text: str


Cell = str | int | float | Link | Message | Name | None


class Item(NamedTuple):
    title: str
    badge: str = ""  # goes before the title: a count, or "new"
    details: Sequence[str] = ()
    url: str | None = None
    is_code: bool = False


class Chart(NamedTuple):
    """A trend, as points for a small SVG and as a line of text."""

    places: list[tuple[float, float]]  # the line
    tops: list[float]  # how high each point may really be
    period_start: float  # where the shaded period begins
    caption: list[str]  # phrases, between which a line may break
    bars: str
    size: tuple[int, int]


class Score(NamedTuple):
    """One lane's AGREE %, and how it moved."""

    lane: str
    as_of: str
    agree: str
    move: str
    direction: str | None  # "up" and "down" are coloured
    figures: Mapping[str, str]
    chart: Chart | None = None


@dataclass
class Paragraph:
    text: str
    tone: Tone = Tone.PLAIN
    link: Link | None = None  # follows the text
    code: str = ""  # follows the text


@dataclass
class Listing:
    """A block that may be shortened. `limit` is how many rows a terminal shows; with None, no format leaves any out."""

    rows: Sequence[Any]
    _: KW_ONLY
    limit: int | None = TABLE_ROWS
    total: int | None = None  # how many rows there are, if only the first are given
    noun: str = ""  # of "and 3 more rows"
    see_all: str = "--format csv or json"  # what lists every row; empty if nothing does


@dataclass
class Table(Listing):
    rows: Sequence[Sequence[Cell]]
    columns: Sequence[str]
    _: KW_ONLY
    noun: str = "row"
    figures_from: int | None = None  # columns from this place on go on the right, though they hold text

    @classmethod
    def of(cls, rows: Iterable[Mapping[str, Any]], columns: Iterable[str], limit: int | None = TABLE_ROWS) -> Self:
        """Returns a table of these columns of an answer's rows."""
        names = list(columns)
        return cls([[row[name] for name in names] for row in rows], names, limit=limit)

    @property
    def numeric(self) -> list[bool]:
        """Returns whether each column goes on the right."""
        first = len(self.columns) if self.figures_from is None else self.figures_from
        sample = self.rows[:TABLE_ROWS]
        return [at >= first or any(_is_figure(row[at]) for row in sample) for at in range(len(self.columns))]


@dataclass
class Items(Listing):
    """A list. Each row is a sentence, or an item with details."""

    rows: Sequence[Item | str]

    @property
    def items(self) -> list[Item]:
        return [Item(row) if isinstance(row, str) else row for row in self.rows]


@dataclass
class Alert(Items):
    """A warning, and its reasons."""

    title: str


@dataclass
class Scores(Table):
    """Lanes' scores. HTML draws them, and the other formats show the table."""

    scores: Sequence[Score]

    @classmethod
    def of_lanes(cls, scores: Sequence[Score]) -> Self:
        rows: list[list[Cell]] = []
        for each in scores:
            lane, bars = f"{each.lane} {each.as_of}".strip(), each.chart and each.chart.bars
            rows.append([lane, each.agree, each.move, bars, *each.figures.values()])
        return cls(rows, ["Lane", "AGREE", "Move", "Trend", *scores[0].figures], scores, limit=None, figures_from=4)


@dataclass
class Section:
    title: str
    blocks: Sequence[Block]
    tone: Tone = Tone.STRONG
    is_folded: bool = False  # Markdown shows only its title, until that is clicked


@dataclass
class Sections(Listing):
    """Sections of one kind, such as one for each owner. They are left out only when shorter lists are not enough."""

    rows: Sequence[Section]


Block = Paragraph | Table | Items | Section | Sections


@dataclass
class Document:
    """An answer, ready to write. People get `title` and `layout`; programs get `json` or `csv`.

    `layout` and `csv` may be generators, so that a format does not pay for another's work.
    """

    title: str
    layout: Iterable[Block] = ()
    _: KW_ONLY
    json: object = None
    csv: Iterable[Iterable[object]] = ()  # the headings, then the rows
    context: Sequence[str] = ()  # what the data leaves unsaid, such as the commit: on stderr, beside JSON and CSV
    notes: Sequence[str] = ()  # on stderr, beside every format
    notices: Sequence[Notice] = ()
    next_step: str = ""  # suggested in a terminal
    draft: str = ""  # Markdown to post as it is: that format prints nothing else, and a terminal ends with it
    is_brief: bool = False  # each listing's `limit` holds in Markdown and HTML too

    @cached_property
    def blocks(self) -> list[Block]:
        return list(self.layout)


def csv_of(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> Iterable[Sequence[object]]:
    """Yields the headings, then these columns of each row."""
    yield columns
    yield from map(itemgetter(*columns), rows) if columns[1:] else ([row[each] for each in columns] for row in rows)


def _is_figure(cell: Cell) -> bool:
    return type(cell) in (int, float) or (isinstance(cell, str) and cell[:1].isdigit() and cell.endswith("%"))


def cell_text(column: str, value: object) -> str:
    """Returns a value as people read it. The column's name says what kind it is."""
    if isinstance(value, Link | Name | Message):
        return value[0]
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.2f}%" if "_pct" in column else f"{value:,.2f}"
    if isinstance(value, int):
        return str(value) if column in ("id", "pr") or column.endswith("_id") else f"{value:,}"
    text = "" if value is None else str(value)
    return short(text) if "sha" in column.split("_") else text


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
            if hidden := (block.total or len(block.rows)) - len(kept):
                where = " See all with" if block.see_all else ""
                yield Paragraph(f"{and_more(hidden, block.noun)}.{where}", Tone.QUIET, code=block.see_all)
        else:
            yield block


def fitted(document: Document, write: Callable[[list[Block], Cut], str], max_bytes: int | None) -> str:
    """Returns the fullest text of at most `max_bytes`. Messages are cut first, then lists, then sections."""

    @lru_cache(len(_TRIED_ROWS) + 1)
    def text_at(cut: Cut) -> str:
        return write(list(shortened(document.blocks, document.is_brief, cut)), cut)

    def is_too_large(cut: Cut) -> bool:
        """Tries much shorter lists first, which cost less to write."""
        rows = longest if cut.rows is None else min(cut.rows, longest)
        cuts = [*(cut._replace(rows=each) for each in _TRIED_ROWS if each + 100 < rows), cut]
        return max_bytes is not None and any(len(text_at(each).encode(errors="replace")) > max_bytes for each in cuts)

    longest = _longest(shortened(document.blocks, document.is_brief))
    if not is_too_large(cut := Cut()):
        return text_at(cut)
    counts = range((max_bytes or 0) // _SMALLEST_ROW + 1)
    for field, choices in zip(Cut._fields, (_LENGTHS, counts, counts), strict=True):
        if not is_too_large(cut := cut._replace(**{field: 0})):
            over = bisect_left(choices, True, lo=1, key=lambda each: is_too_large(cut._replace(**{field: each})))
            return text_at(cut._replace(**{field: choices[over - 1]}))
    return text_at(cut)


def _longest(blocks: Iterable[Block]) -> int:
    """Returns the rows of the longest list."""
    lists = (each for each in blocks if not isinstance(each, Paragraph))
    return max((_longest(each.blocks) if isinstance(each, Section) else len(each.rows) for each in lists), default=0)
