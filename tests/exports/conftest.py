"""The destinations of a copy, and a second machine."""

import pytest
from clickhouse_server import Server
from copies import Database, Folder
from driver import Parity


@pytest.fixture(scope="session")
def engine(tmp_path_factory):
    pytest.importorskip("clickhouse_connect", reason="needs the clickhouse extra")
    chdb = pytest.importorskip("chdb", reason="needs ClickHouse's embedded engine: pip install chdb")
    path = str(tmp_path_factory.mktemp("clickhouse"))
    session = chdb.connect(path)
    session.query("set output_format_json_quote_64bit_integers = 0")
    yield path, session
    session.close()


@pytest.fixture
def clickhouse(engine):
    with Server(engine[0]) as server:
        database = Database(server, engine[1])
        yield database
        server.shutdown()
    engine[1].query("use default")
    engine[1].query(f"drop database if exists `{database.name}`")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "copy")


@pytest.fixture
def other(parity, fake):
    """A second machine."""
    (parity.folder / "other").mkdir()
    machine = Parity(parity.folder / "other")
    machine.env |= fake.environment
    return machine
