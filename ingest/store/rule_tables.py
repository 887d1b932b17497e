"""The rule tables in force, which are kept in the database."""

from __future__ import annotations

import json
import sqlite3

from parity.ingest import rules
from parity.queries.connection import setting
from parity.queries.database import set_setting


def set_rules(db: sqlite3.Connection, own: str) -> None:
    """Stores this release's tables, with the user's own laid over them."""
    if db.execute("delete from _settings where name = 'own_lists_replace'").rowcount:  # an upgrade left it
        own = rules.reworded(own)
    elif (earlier := setting(db, "own_rules")) and earlier != own:  # this may be their only copy
        set_setting(db, "previous_rules", earlier)
    set_setting(db, "rules", json.dumps(rules.read_tables(rules.default_text(), own)))
    set_setting(db, "own_rules", own)


def rules_in_force(db: sqlite3.Connection) -> rules.Rules:
    return rules.rules_of(json.loads(setting(db, "rules") or "{}"))
