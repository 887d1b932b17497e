"""How a report, a diff, a digest and the list of commits show failures by signature."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from parity.core.identity import TEST
from parity.core.words import short
from parity.queries.connection import Row
from parity.questions.answers import Answer
from parity.render.document import Paragraph, Section, Tone
from parity.render.failures import signatures_block, totals_text
from parity.render.wording import heading

_SHOWN = 10  # signatures


def opening(red: Answer | None, sha: str, limit: int = _SHOWN) -> Iterator[Section]:
    """Yield a section of signatures, unless nothing is red. `sha` is the commit that the rest of the document is of."""
    if not (red and red.commit):
        return
    own = short(red.commit["sha"])
    doubt = "" if red.complete else " Lost evidence may hide more."
    lines = [Paragraph(f"{', '.join(red.summary['lanes'])}: {totals_text(red)}.{doubt}")]
    if red.commit["sha"] != sha:
        text = f"The newest finished commit is {heading(red.commit)}. The other sections are of {short(sha)}."
        lines.append(Paragraph(text, Tone.QUIET))
    listed = signatures_block(red, limit, f"parity failures {shlex.quote(own)}")
    yield Section(f"Failures on {own}, by signature", [*lines, listed], Tone.BAD)


def each_cause_first(tests: Iterable[Row], red: Answer | None) -> Sequence[Row]:
    """Return one failed test of each signature, then a second of each, and so on, so that a list that is cut loses no cause."""
    places = {row["signature"]: place for place, row in enumerate(red or ())}
    causes = {_key(row): places[row["signature"]] for row in (red.summary["failures"] if red else ())}
    seen = Counter[int]()

    def turn(test: Row) -> tuple[int, int]:
        place = causes.get(_key(test), len(places))
        seen[place] += 1
        return seen[place], place

    return sorted(tests, key=turn)


def _key(test: Row) -> tuple[str, ...]:
    return tuple(test[column] or "" for column in TEST)
