"""An edit changes only its own lines of the triage file, and leaves what writing the whole file would."""

import random
import sqlite3
from contextlib import closing

from parity.ingest.database import writing
from parity.questions.scope import lookup
from parity.triage import editing, file, store
from parity.triage.entries import subject_of


def test_any_run_of_edits_leaves_the_file_that_a_full_merge_would(tmp_path):
    dice, path = random.Random(3), tmp_path / "triage.jsonl"
    tests = [lookup.Test(name, cls, "test_\u2028é") for name in ("a", "a.b", 'a"', "é") for cls in ("", "T")]
    with writing(tmp_path / "a.db") as db:
        for step in range(40):
            config = dice.choice(["", "default", "slow"])
            chosen = dice.sample(tests, 2) + [subject_of("abc")] * (not config)
            values = {dice.choice(["assignee", "comments"]): dice.choice(["", "x", "y\nz"])}
            with store.merged(db, path) as both:
                editing.set_by_config(db, both.entries, {config: chosen}, values)
            assert path.read_bytes() == file.render(store._stored(db))
            if step % 10 == 5:  # the same entries in another order, which cannot be searched
                header, *lines = path.read_bytes().splitlines(keepends=True)
                path.write_bytes(b"".join([header, *reversed(lines)]))
                with store.merged(db, path) as both:
                    assert not both.loaded and not both.written
                with store.merged(db, path) as both:
                    editing.set_by_config(db, both.entries, {"": tests[:1]}, {"ticket": str(step)})


def test_merging_only_the_lines_that_differ_leaves_what_a_full_merge_would(tmp_path):
    dice = random.Random(5)
    tests = [lookup.Test(name, "T", test) for name in "ab" for test in ("test_x", "test_y", "test_é")]
    ours, theirs = tmp_path / "ours.jsonl", tmp_path / "theirs.jsonl"
    with writing(tmp_path / "a.db") as db, writing(tmp_path / "b.db") as colleague:
        for step in range(60):
            for each, path in ((db, ours), (colleague, theirs)):
                with store.merged(each, path) as both:
                    values = {dice.choice(["assignee", "comments"]): dice.choice(["", "x", "y"])}
                    editing.set_by_config(
                        each, both.entries, {dice.choice(["", "slow"]): dice.sample(tests, 2)}, values
                    )
            own, other = ours.read_bytes(), theirs.read_bytes()
            pulled = [
                other,
                b"<<<<<<<\n" + own + b"=======\n" + other + b">>>>>>>\n",
                b"<<<<<<<\n|||||||\n" + own + b"=======\n" + other + b">>>>>>>\n",
                own.replace(b'"value": "x"', b'"value": "typed"', 1),
                own + other.replace(b'"test_x"', b'" test_x "'),
                own.replace(b"\n", b"\r\n") + own.splitlines()[-1],
            ][step % 6]
            outcomes = []
            with closing(sqlite3.connect(":memory:", isolation_level=None)) as unsettled:
                db.backup(unsettled)
                unsettled.execute("delete from _settings where name like 'triage_file%'")
                for each in (unsettled, db):
                    ours.write_bytes(pulled)
                    with store.merged(each, ours) as both:
                        pass
                    outcomes.append((sorted(both.loaded), both.written, list(store._stored(each)), ours.read_bytes()))
            assert outcomes[0] == outcomes[1]
            if step % 4 == 0:
                theirs.write_bytes(ours.read_bytes())
