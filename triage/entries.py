"""What can be said of a test or a signature, what people have said, and how two copies of that combine."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from parity.core.errors import ParityError
from parity.core.words import plural
from parity.questions.gaps.filters import NONE, State
from parity.questions.scope.lookup import Test

EVERY_CONFIG = ""
_NO_TEST = Test("", "", "")
_REMEMBERED = 20  # earlier values of an entry

# A field's value for EVERY_CONFIG, and for each config that has another.
Values = dict[str, str]

REASON, ASSIGNEE, COMMENTS = "skip_reason", "assignee", "comments"
STATE, TICKET, REVIEW_BY = "state", "ticket", "review_by"
FIELDS = (REASON, ASSIGNEE, COMMENTS, STATE, TICKET, REVIEW_BY)

# 2027-01-15 00:00:00, 2027-01-15T00:00:00Z, 1/15/2027 12:00 AM
_TIME_OF_DAY = re.compile(r"[ T]\d\d?:\d\d.*")
# 46402 and 46402.5: a date in a cell that lost its format, as days since the end of 1899
_SERIAL = re.compile(r"[4-6]\d{4}(?:[.,]\d+)?")
_DAY_AND_MONTH = ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d")
_DATE_FORMATS = ("%Y %m %d", "%Y %b %d", *(f"{start} {year}" for start in _DAY_AND_MONTH for year in ("%Y", "%y")))


def subject_of(signature: str) -> Test:
    """Returns the name under which a signature's entries are kept. No test has it, as every test has a file."""
    return Test("", "signature", signature)


def is_signature(subject: Test) -> bool:
    return subject == subject_of(subject.test_name)


def counted(subjects: Collection[Test]) -> str:
    """Returns how many tests and signatures these are, in words."""
    signatures = sum(map(is_signature, subjects))
    counts = {"test": len(subjects) - signatures, "signature": signatures}
    return " and ".join(plural(count, noun) for noun, count in counts.items() if count) or plural(0, "test")


class Entry(NamedTuple):
    test: Test
    field: str
    config: str
    value: str  # '' once cleared, so that the clearing travels too
    updated_at: str
    replaced: tuple[str, ...] = ()  # earlier values
    seen: tuple[str, ...] = ()  # the ids of the entries that it took over from
    rivals: tuple[str, ...] = ()  # values that lost to it, though its author had not seen them

    @property
    def id(self) -> str:
        """Returns the entry's id. The id changes with the value, so a line that holds another id was edited by hand."""
        return _id(self.updated_at, self.value)

    @property
    def key(self) -> tuple[Test, str, str]:
        return self.test, self.field, self.config

    def follows(self, other: Entry) -> bool:
        """Returns whether this was made in sight of the other. Entries from before version 3 are known by their values."""
        if other.id in self.seen:
            return True
        return not other.seen and other.updated_at <= self.updated_at and other.value in ("", *self.replaced)

    def edited_from(self, original: str) -> Entry:
        """Returns this line as a hand edit of the entry with that id. Every database gives it the same time, and so one id."""
        return self._replace(updated_at=_just_after(self.updated_at), seen=_last(*self.seen, original), rivals=())


class Edit(NamedTuple):
    """A field's value for one test: one to set, or one that was replaced."""

    test: Test
    field: str
    config: str
    value: str


def stamp(moment: datetime | None = None) -> str:
    """Returns the time as text of fixed width, so that times sort as text."""
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


@lru_cache(1024)
def _just_after(time: str) -> str:
    return stamp(datetime.fromisoformat(time) + timedelta(microseconds=1))


@lru_cache(1024)  # the entries of one edit share both
def _id(time: str, value: str) -> str:
    return hashlib.sha256(f"{time} {value}".encode()).hexdigest()[:8]


def _last(*items: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))[-_REMEMBERED:]


@lru_cache(1024)
def _combined(one: Entry, other: Entry) -> Entry:
    """Returns the entry that follows the other, else the newer, with a record of the one that lost."""
    loser, winner = sorted((one, other), key=lambda e: (e.follows(other if e is one else one), e.updated_at, e.value))
    if loser.id == winner.id:  # two copies, of which one may know more
        loser, winner = sorted((one, other), key=lambda entry: (len(entry.seen), entry))
        rivals = (*winner.rivals, *loser.rivals)
    elif winner.follows(loser):
        rivals = winner.rivals
    else:
        rivals = (*winner.rivals, *loser.rivals, loser.value)
    is_past = loser.id in (*winner.seen, winner.id)

    def joined(own: tuple[str, ...], more: tuple[str, ...], *left_out: str) -> tuple[str, ...]:
        """Returns both lists as one. The winner's order stays, so that copies agree, and later items are kept first."""
        more = tuple(each for each in more if each not in own)
        return _last(*(each for each in (more + own if is_past else own + more) if each not in left_out))

    return winner._replace(
        replaced=joined(winner.replaced, (*loser.replaced, loser.value), "", winner.value),
        seen=joined(winner.seen, (*loser.seen, loser.id), winner.id),
        rivals=tuple(sorted(set(rivals) - {winner.value})),
    )


class Entries:
    """One entry for each test, field and config. `fetch` gives more for a test and field, when those are first used."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.fetch: Callable[[Test, str], Iterable[Entry]] = lambda test, field: ()
        self._entries: dict[tuple[Test, str], dict[str, Entry]] = {}
        self.before_edits: dict[tuple[Test, str], Values] = {}  # of each test and field that `apply` changed
        # Newest first, so that an entry which its own author has since replaced is nobody's rival.
        for entry in sorted(entries, key=lambda entry: (entry.updated_at, entry.value), reverse=True):
            self._merge(entry)

    def __iter__(self) -> Iterator[Entry]:
        return (entry for by_config in self._entries.values() for entry in by_config.values())

    def _by_config(self, test: Test, field: str) -> dict[str, Entry]:
        if (found := self._entries.get((test, field))) is None:
            found = self._entries[test, field] = {entry.config: entry for entry in self.fetch(test, field)}
        return found

    def _merge(self, entry: Entry) -> None:
        by_config = self._by_config(entry.test, entry.field)
        known = by_config.get(entry.config, entry)
        if known != entry:  # without their test, the entries of a large edit are alike, and are combined once
            entry = Entry(entry.test, *_combined(Entry(_NO_TEST, *known[1:]), Entry(_NO_TEST, *entry[1:]))[1:])
        by_config[entry.config] = entry

    def meet_across_configs(self, *together: Container[Entry]) -> None:
        """Makes a rival of one config's value where an entry for every config hides it unseen.

        Two entries that are in one of `together` have met before.
        """
        for by_config in self._entries.values():
            if len(by_config) == 1 or not (general := by_config.get(EVERY_CONFIG)):
                continue
            seen, rivals = general.seen, set(general.rivals)
            for own in sorted(by_config.values()):
                is_hidden = own.updated_at < general.updated_at and own.value not in ("", general.value)
                if is_hidden and own.id not in general.seen:
                    seen = _last(*seen, own.id)
                    if not any(own in each and general in each for each in together):
                        rivals.add(own.value)
            by_config[EVERY_CONFIG] = general._replace(seen=seen, rivals=tuple(sorted(rivals)))

    def overruled_by(self, test: Test, field: str, config: str) -> list[Entry]:
        """Returns the entries that an edit would overrule, oldest first. For one config, the last is the one in force."""
        if not (found := self._by_config(test, field).values()):
            return []
        overlapping = (entry for entry in found if EVERY_CONFIG in (config, entry.config) or entry.config == config)
        return sorted(overlapping, key=lambda entry: (entry.updated_at, entry.config))

    def in_force(self, test: Test, field: str) -> Values:
        values, by_config = {EVERY_CONFIG: ""}, self._by_config(test, field)
        if by_config.keys() <= values.keys():  # as is usual, no config has an entry of its own
            return {EVERY_CONFIG: by_config[EVERY_CONFIG].value} if by_config else values
        for entry in self.overruled_by(test, field, EVERY_CONFIG):
            values = ({} if entry.config == EVERY_CONFIG else values) | {entry.config: entry.value}
        general = values[EVERY_CONFIG]
        return {config: value for config, value in values.items() if config == EVERY_CONFIG or value != general}

    def value_in(self, test: Test, field: str, config: str) -> str:
        values = self.in_force(test, field)
        return values.get(config, values[EVERY_CONFIG])

    def holds(self, edit: Edit) -> bool:
        """Returns whether the edit would change nothing."""
        if edit.config == EVERY_CONFIG:
            return self.in_force(edit.test, edit.field) == {EVERY_CONFIG: edit.value}
        return self.value_in(edit.test, edit.field, edit.config) == edit.value

    def apply(self, edit: Edit, now: str, inherits: bool = False) -> bool:
        """Returns whether the edit changed a value. It is dated after all that it overrules, even where a clock was wrong.

        `inherits`: a former name of the test has this field, so clearing it takes an entry of the test's own.
        """
        if self.holds(edit) and not (inherits and not self.overruled_by(edit.test, edit.field, edit.config)):
            return False
        self.before_edits.setdefault((edit.test, edit.field), self.in_force(edit.test, edit.field))
        overruled = self.overruled_by(edit.test, edit.field, edit.config)
        time = max([now, *(_just_after(entry.updated_at) for entry in overruled)])
        self._merge(Entry(*edit, updated_at=time, seen=tuple(entry.id for entry in overruled)))
        return True

    def replaced_by_edits(self) -> list[Edit]:
        """Returns the values that were in force before `apply`, and are no longer."""
        found = []
        for (test, field), before in self.before_edits.items():
            after = self.in_force(test, field)
            for config in sorted(before.keys() | after.keys()):
                old = before.get(config, before[EVERY_CONFIG])
                if old not in ("", after.get(config, after[EVERY_CONFIG])):
                    found.append(Edit(test, field, config, old))
        return found


def checked(field: str, text: str) -> str:
    """Returns the value as it is stored. An empty one clears the field."""
    if field not in FIELDS:
        raise ParityError(f'"{field}" is not a field. Choose one of: {", ".join(FIELDS)}.')
    if not (text := text.strip()):
        return ""
    if field == STATE:
        return State.of(text).value
    if field == REVIEW_BY:
        try:
            return date.fromisoformat(text).isoformat()
        except ValueError:
            raise ParityError(f'"{text}" is not a date. Write year, month and day, as in 2027-01-15.') from None
    return text


def as_typed(field: str, text: str) -> str:
    """Returns a typed value as it is stored. The filters' word for no value clears the field: no filter could find it."""
    return "" if text.strip().lower() == NONE else checked(field, text)


def dates_in(cell: str) -> list[str]:
    """Returns each date that a spreadsheet's cell could mean: 1/2/2027 gives two, and 15.1.2027 one."""
    if _SERIAL.fullmatch(cell):
        return [str(date(1899, 12, 30) + timedelta(days=int(cell[:5])))]
    day = _TIME_OF_DAY.sub("", cell[:100])
    words = " ".join(re.findall(r"\d+|[^\W\d_]+", day))
    # Where dots separate the parts, the day comes first.
    formats = [each for each in _DATE_FORMATS if not ("." in day and each.startswith("%m"))]
    found = set()
    for each in formats:
        with suppress(ValueError):
            found.add(datetime.strptime(words, each).date().isoformat())
    return sorted(found)
