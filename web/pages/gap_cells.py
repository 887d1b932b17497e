"""The cells of a gap, or of a group of gaps, and their links to the rows that share a value."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from markupsafe import Markup, escape

from parity.queries.connection import Row
from parity.questions.gaps import gaps
from parity.questions.gaps.filters import NONE, State
from parity.questions.scope import commits
from parity.web import cells
from parity.web.mounts import linked
from parity.web.page import Link, Page, Query, Source, Table

_BLANKS = {"masked_message": "(no message)"}


def of_gap(page: Page, gap: Row) -> Row:
    """Returns a gap's cells. Each part leads to the gaps that share it."""
    if gap["masked_message"]:
        why = cells.narrow(narrowed(page, masked_message=gap["masked_message"]), cells.excerpt(gap["message"]))
    elif gap["cause"]:
        why = cells.narrow(narrowed(page, cause=gap["cause"]), f"({cells.words(gap['cause'])})")
    else:
        why = escape(cells.excerpt(gap["message"] or ""))
    if gap["site"]:
        permalink = cells.outside(gap["site_url"], "↗", "The line on GitHub") if gap["site_url"] else ""
        why += cells.small(cells.narrow(narrowed(page, site=gap["site"]), gap["site"]), permalink)
    return {"test": test_cell(page, gap), "why": why, "progress": _progress(page, gap), "since": since(page, gap, True)}


def of_group(page: Page, group: Row, keys: Sequence[str]) -> Row:
    """Returns a group's cells. Its names lead to its gaps, unless they name a commit, an issue or a site."""
    found: Row = {
        key: cells.link(group["its_gaps"], cells.excerpt(group[key] or _BLANKS.get(key, NONE))) for key in keys
    }
    if group.get("since_sha"):
        found["since_sha" if "since_sha" in keys else "since"] = since(page, group)
    if url := group.get("issue_url"):
        found["issue_url"] = cells.outside(url, url.removeprefix("https://github.com/"))
    if "site" in keys:
        name = group["site"]
        found["site"] = site(name, group) if name else found["masked_message"] + cells.small("no site")
    return {"since": None} | found


def test_cell(page: Page, row: Row) -> Markup:
    file, name = row["test_file"], row["test_class"]
    place = cells.narrow(narrowed(page, file=file), file)
    if name:
        place += " › " + cells.narrow(narrowed(page, file=file, test_class=name), name)
    return cells.link(page.test_link(row), row["test_name"]) + cells.small(place)


def site(name: str, row: Row, prefix: str = "") -> Markup:
    """Returns a site's cell. The row has its `url`, `text`, `author` and `pr`, each after `prefix`."""
    url, text, author, pr = (row[prefix + column] for column in ("url", "text", "author", "pr"))
    written = ", ".join(filter(None, (author, pr and f"PR {pr}")))
    code = Markup("<code>{}</code>").format(cells.excerpt(text or ""))
    return cells.outside(url, name) + cells.small(code) + cells.small(written)


def since(page: Page, gap: Row, narrows: bool = False) -> Markup | None:
    if not (sha := gap["since_sha"]):
        return None
    day = (commits.commit(page.db, sha)["committed_at"] or "")[:10]
    date = cells.narrow(narrowed(page, since=linked(sha)), day) if narrows else escape(day)
    doubt = cells.small("at least" if gap.get("since_at_least") else None)
    return doubt + date + cells.small(cells.commit_link(page.mount, sha, page.lane))


def _progress(page: Page, gap: Row) -> Markup | None:
    """Returns the cell of a gap's state, or None for an open gap of which no more is said."""
    review = gap["review_by"] and Markup("review by <time>{}</time>").format(gap["review_by"])
    if gap["overdue"]:
        review = Markup('<b class="bad">{}</b>').format(review)
    ticket = gap["ticket"] and cells.narrow(narrowed(page, ticket=gap["ticket"]), gap["ticket"])
    notes = [cells.small(note) for note in (ticket, review, cells.excerpt(gap["comments"] or "")) if note]
    if gap["state"] == State.OPEN and not notes:
        return None
    return Markup().join([cells.narrow(narrowed(page, state=gap["state"]), cells.words(gap["state"])), *notes])


def narrowed(page: Page, **filters: object) -> str:
    """Returns the address of this page with one more filter."""
    return page.url(**filters) + f"#{page.name}"


def members(page: Page, group: Row, keys: Sequence[str]) -> str:
    """Returns the address of this page with exactly the rows that a group counts."""
    config = group.get("config") or page.get("config") or None
    return narrowed(page, **gaps.filter_of(group, keys), config=config, by=None)


def narrowing(page: Page, table: Table, **argument_of: str) -> Table:
    """Makes each of these columns' cells a link to the rows that share its value."""

    def by(column: str, argument: str) -> Link:
        return lambda row: narrowed(page, **{argument: row[column]})

    table.narrows |= argument_of.keys()
    return table.linking(**{column: by(column, argument) for column, argument in argument_of.items()})


def counted(page: Page, by: str, counts: Iterable[tuple[str | None, int]], source: Query | Source, size: int) -> Table:
    """Returns a table with a bar for each label's count of gaps."""
    groups = ({"label": label or NONE, "gaps": count} for label, count in counts)
    return page.table_of(f"by_{by}", groups, f"label: {by.capitalize()}, gaps", source, size).drawing("gaps")
