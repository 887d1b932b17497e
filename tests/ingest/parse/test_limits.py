"""Input past a limit is refused, names the file and the limit, and costs nothing else."""

import gzip
import io
import resource
import tarfile
import zipfile

import pytest
from driver import case, junit

from parity.demo.artifacts import zipped
from parity.ingest.parse import archives

GIB = 1 << 30


def claiming(size, members=1):
    """A zip whose directory gives each member this size."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number in range(members):
            archive.writestr(f"{number}.xml" if size else str(number), "")
            archive.infolist()[-1].file_size = size
    return buffer.getvalue()


def nested(depth):
    content = zipped({"r.xml": junit(case("test_deep"))})
    for _ in range(depth - 1):
        content = zipped({"inner.zip": content})
    return content


def huge_tar():
    info = tarfile.TarInfo("r.xml")
    info.size = 17 * GIB
    return gzip.compress(info.tobuf())


def little_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))


@pytest.mark.parametrize(
    ("name", "make", "limit"),
    [
        pytest.param(
            "big.xml.gz",
            lambda: gzip.compress(b"<testsuite>") + gzip.compress(b"<testcase name='a'/>" * (1 << 20)) * 52,
            "1 GiB",
            marks=pytest.mark.slow,
        ),
        pytest.param("big.log.gz", lambda: gzip.compress(b"\n" * (1 << 24)) * 65, "1 GiB", marks=pytest.mark.slow),
        ("big.zip", lambda: claiming(GIB + 1), "1 GiB"),
        ("big.zip", lambda: claiming(GIB, 17), "16 GiB"),
        ("big.tar.gz", huge_tar, "16 GiB"),
        pytest.param("big.zip", lambda: claiming(0, 200_001), "200,000", marks=pytest.mark.slow),
        ("big.zip", lambda: nested(4), "3 deep"),
        ("big.xml", lambda: "<testsuite>" + "<a>" * 5_000_000, "100 deep"),
    ],
)
def test_past_a_limit(parity, name, make, limit):
    parity.write(f"in/{name}", make())
    parity.write("in/good.xml", junit(case("test_good")))
    err = parity.spawn("import", "in", "--sha", "x", "--lane", "gpu", status=3, preexec_fn=little_memory).stderr
    assert any(name in line and limit in line for line in err.splitlines())
    assert parity.by_name("verdicts") == {"test_good": "PASSED"}


def tarred(count):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for number in range(count):
            info = tarfile.TarInfo(f"{number}.xml")
            info.size = 100
            archive.addfile(info, io.BytesIO(bytes([number]) * 100))
    return archives.Member(("a.tgz",), 0, lambda: io.BytesIO(buffer.getvalue()))


def test_a_large_tar_is_listed_before_it_is_read(monkeypatch):
    monkeypatch.setattr(archives, "_MANY_MEMBERS", 2)
    monkeypatch.setattr(archives, "_IN_MEMORY", 10)
    monkeypatch.setattr(archives, "MAX_MEMBERS", 5)
    read = []
    for member in archives.walk(tarred(5)):
        with archives.inflated(member) as (stream, _):
            read.append(stream.read())
    assert read == [bytes([number]) * 100 for number in range(5)]
    members = archives.walk(tarred(6))
    assert [next(members).route[-1], next(members).route[-1]] == ["0.xml", "1.xml"]
    with pytest.raises(archives.Damaged, match="members"):
        next(members)


def test_archives_three_deep_are_read(parity):
    parity.run("import", parity.write("a.zip", nested(3)), "--sha", "x", "--lane", "gpu")
    assert parity.by_name("verdicts") == {"test_deep": "PASSED"}
