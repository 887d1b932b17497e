"""`parity export --format parquet`: a folder that is mended and finished."""

import shutil

import pytest
from copies import ingest, lossy_run

from parity.exports.copying import PUBLIC


@pytest.mark.slow
def test_parquet_holds_the_demos_rows_and_mends_only_what_is_broken(demo, folder):
    folder.send(demo)
    before = folder.files()
    assert len(before) == len(PUBLIC) * len(demo.rows("select * from commits"))
    gone, cut = sorted((folder.path / "verdicts").iterdir())[:2]
    gone.unlink()
    cut.write_bytes(cut.read_bytes()[:100])
    assert folder.written(demo) == 2
    assert {path.parent.name for path, inode in folder.files().items() if before[path] != inode} <= {
        "verdicts",
        "commits",
    }
    folder.assert_equals(demo)


def test_an_export_that_stopped_halfway_is_finished_by_the_next(parity, world, folder):
    run, heal = lossy_run(world)
    ingest(parity, run, status=3)
    folder.send(parity)
    heal()
    ingest(parity, run)
    shutil.move(folder.path / "parity", folder.path / "aside")
    (folder.path / "parity").touch()
    folder.send(parity, status=1)
    assert not any((folder.path / "commits").iterdir())
    (folder.path / "parity").unlink()
    shutil.move(folder.path / "aside", folder.path / "parity")
    assert folder.written(parity) == 1
    folder.assert_equals(parity)
