"""`parity rules`."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from parity.commands.options import Db
from parity.core import terminal
from parity.core.errors import ParityError
from parity.core.files import DEFAULT_DB, decode
from parity.core.progress import Bar
from parity.core.words import plural, short
from parity.ingest.database import reading, writing
from parity.ingest.rules import default_text, parse_own, rules_in_force
from parity.ingest.rules.checking import check_rules
from parity.ingest.store.restating import change_rules
from parity.queries.connection import rows, setting
from parity.questions.scope import commits
from parity.render.wording import lane_text

Figures = dict[str, dict[str, str]]

app = typer.Typer(
    help="See or change the rule tables: aliases, special builds, exclusions, skip rules and owner rules.",
    no_args_is_help=True,
)


@app.command()
def show(
    defaults: Annotated[bool, typer.Option("--defaults", help="Print the built-in tables, to copy from.")] = False,
    previous: Annotated[
        bool, typer.Option("--previous", help="Print the rules that a load or reset last replaced.")
    ] = False,
    db: Db = DEFAULT_DB,
) -> None:
    """Print the rules that were loaded over the built-in ones."""
    if defaults:
        print(default_text(), end="")
        return
    with reading(db) as connection:
        text = setting(connection, "previous_rules" if previous else "own_rules")
    print(text or "# Only the built-in rules. See them with: parity rules show --defaults")


@app.command()
def load(file: Annotated[Path, typer.Argument(help="A TOML file of your own rules.")], db: Db = DEFAULT_DB) -> None:
    """Lay a file's rules over the built-in ones, and restate every stored commit, offline."""
    if file.is_file() and file.stat().st_size > 1 << 20:
        raise ParityError(f"{file} is larger than the limit of 1 MiB for rules. Check the path.")
    text = decode(file.read_bytes(), file).replace("\r\n", "\n").replace("\r", "\n")
    check_rules(text, file)
    _restate(db, text)
    with reading(db) as connection:
        _warn_of_idle_owner_rules(connection)


@app.command()
def reset(db: Db = DEFAULT_DB) -> None:
    """Go back to the built-in rules of this release, and restate every stored commit."""
    _restate(db, "")


def _restate(db: Path, text: str) -> None:
    with Bar() as bar, writing(db) as connection:
        dropped = parse_own(setting(connection, "own_rules") or "").keys() - parse_own(text).keys()
        before = _figures(connection)
        count = change_rules(connection, text, bar.step)
        moves = list(_moves(before, _figures(connection)))
    terminal.note(f"the rules are in force for {plural(count, 'stored commit')}, and for all to come")
    for move in moves:
        terminal.note(move)
    if dropped:
        terminal.warn(
            f"your earlier {', '.join(sorted(dropped))} no longer apply: only one file of rules is in force. "
            "Get them back with: parity rules show --previous"
        )


def _figures(db: sqlite3.Connection) -> Figures:
    """Returns each lane's headline in words, by commit, newest first."""
    sql = """
        select l.* from commits c join lanes l using (sha) where l.lane != 'cuda'
        order by c.position desc, c.ingested_at desc, l.lane
    """
    figures: Figures = {}
    for row in rows(db, sql):
        gaps = "" if row["gaps"] is None else f"{plural(row['gaps'], 'gap')}, "
        compared = f" of {plural(row['cuda_total'], 'CUDA test')}" if row["cuda_total"] else ""
        figures.setdefault(row["sha"], {})[row["lane"]] = f"{gaps}{lane_text(row)}{compared}"
    return figures


def _moves(before: Figures, after: Figures) -> Iterator[str]:
    moved = [sha for sha in before | after if before.get(sha) != after.get(sha)]
    if not moved:
        yield "no headline figure moved"
        return
    yield f"the figures of {plural(len(moved), 'commit')} moved. The newest is {short(moved[0])}:"
    old, new = before.get(moved[0], {}), after.get(moved[0], {})
    for lane in old | new:
        if old.get(lane) != new.get(lane):
            yield f"{lane}: was {old.get(lane, 'absent')}; now {new.get(lane, 'absent')}"


def _warn_of_idle_owner_rules(db: sqlite3.Connection) -> None:
    """Names the owner rules that match nothing. A mistyped file or reason would otherwise go unnoticed."""
    owners = rules_in_force(db).owners
    if not owners or not db.execute("select 1 from parity_summary").fetchone():
        return
    sha = commits.resolve(db, "latest")
    sql = "select owner_rule from gaps where sha = ? union select rule from _failure_owners"
    used = {rule for (rule,) in db.execute(sql, (sha,))}
    if idle := [f"{rule.id} ({rule.assignee})" for rule in owners if rule.id not in used]:
        terminal.warn(
            f"no gap of {short(sha)} gets its assignee from {', '.join(idle)}. If one should, check the conditions."
        )
