"""A stand-in for PyTorch's test/conftest.py, which is not in its wheel. It takes the same options and prints the same lines."""

import zlib
from pathlib import Path

import pytest

NOTES = []


def pytest_addoption(parser):
    for flag in ("--use-main-module", "--print-items"):
        parser.addoption(flag, action="store_true")
    for option in ("--junit-xml-reruns", "--sc", "--rs", "--scs"):
        parser.addoption(option)
    for option in ("--shard-id", "--num-shards"):
        parser.addoption(option, type=int, default=1)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    config.option.xmlpath = config.option.junit_xml_reruns


def bookmark(config):
    """Return the file that names the last test that this launch started."""
    return Path(config.option.sc or config.option.rs or config.option.scs)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    option = config.option
    items[:] = [item for item in items if zlib.crc32(item.nodeid.encode()) % option.num_shards == option.shard_id - 1]
    if option.sc:
        NOTES.append("stepcurrent: Cannot find last run test, not skipping")
        return
    start = [item.nodeid for item in items].index(bookmark(config).read_text()) + bool(option.scs)
    kept = items[start : start + 1] if option.rs else items[start:]
    only = f" Running only {kept[0].nodeid}" if option.rs else ""
    NOTES.append(f"stepcurrent: skipping {start} already run items.{only}")
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = kept


def pytest_report_collectionfinish(config, items):
    names = f": {', '.join(item.nodeid for item in items)}" if config.option.print_items else ""
    return [*NOTES, f"Running {len(items)} items in this shard{names}"]


def pytest_runtest_setup(item):
    bookmark(item.config).write_text(item.nodeid)
