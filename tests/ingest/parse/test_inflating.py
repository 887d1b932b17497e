"""Damage inside compressed data is named as damage, and costs no other file."""

import gzip
import io
import zipfile

import pytest
from driver import case, junit

from parity.demo.artifacts import zipped
from parity.ingest.reading import evidence_of, read_file

REPORT = junit(*(case(f"test_{number}") for number in range(200))).encode()


def overwritten(data, place):
    return data[:place] + b"\xff" * 4 + data[place + 4 :]


@pytest.mark.parametrize("place", [0, 150], ids=["block header", "data"])
def test_a_garbled_member_of_a_zip(tmp_path, place):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.xml", REPORT)
        archive.writestr("b.xml", REPORT)
    (tmp_path / "r.zip").write_bytes(overwritten(buffer.getvalue(), zipfile.sizeFileHeader + len("a.xml") + place))
    garbled, whole = read_file(tmp_path / "r.zip", ("r.zip",))
    assert garbled.incidents[0].message.startswith("is damaged: it cannot be read")
    assert (garbled.readable, whole.batches[0].size) == (False, 200)


@pytest.mark.parametrize(
    "damage",
    [lambda data: overwritten(data, 10), lambda data: overwritten(data, len(data) - 8), lambda data: data[:-20]],
    ids=["block header", "checksum", "cut short"],
)
def test_a_damaged_gzip(tmp_path, damage):
    (tmp_path / "a.xml.gz").write_bytes(damage(gzip.compress(REPORT)))
    (report,) = read_file(tmp_path / "a.xml.gz", ("a.xml.gz",))
    assert report.incidents[0].message.startswith("is damaged: it cannot be read")


def test_a_changed_byte_of_a_zip_changes_nothing_or_is_a_loss_that_covers_its_file(tmp_path):
    whole = zipped({"python-pytest/test_b/é.xml": junit(case("test_1"), case("test_2", "<skipped/>"))})
    path, found = tmp_path / "r.zip", set()
    for place in range(-1, len(whole)):
        path.write_bytes(bytes(byte ^ 1 if at == place else byte for at, byte in enumerate(whole)))
        reports, incidents = evidence_of(read_file(path, ("r.zip",)), "/".join)
        results = [
            (batch.test_file, *each) for report in reports for batch in report.batches for each in batch.results()
        ]
        assert results or any(incident.test_file in (None, "test_b") for incident in incidents), place
        found.add(tuple(results))
    assert sorted(map(len, found)) == [0, 2]
