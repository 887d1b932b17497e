"""A command that waits for another writer."""

import signal

import pytest
from driver import case, junit

from parity.ingest.database import writing
from parity.queries.database import transaction


@pytest.mark.slow
@pytest.mark.parametrize("is_stopped", [False, True])
def test_it_says_so_and_can_be_stopped(parity, is_stopped):
    report = parity.write("r.xml", junit(case("test_1")))
    with writing(parity.db) as db, transaction(db):
        waiting = parity.start("import", report, "--sha", "a", "--lane", "gpu")
        assert "waiting for another program" in waiting.stderr.readline()
        if is_stopped:
            waiting.send_signal(signal.SIGINT)
            waiting.wait(30)
    waiting.communicate(timeout=60)
    assert waiting.returncode == (130 if is_stopped else 0)
    assert parity.rows("select count(*) from results") == [(int(not is_stopped),)]
