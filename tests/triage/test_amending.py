"""An edit changes only its own lines of the triage file, and leaves what writing the whole file would."""

import random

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
