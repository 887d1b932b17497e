"""Reach ClickHouse with its official client, and keep the password out of every message."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import clickhouse_connect
from clickhouse_connect.driver.exceptions import ClickHouseError

from parity.core.errors import ParityError

USER, PASSWORD = "CLICKHOUSE_USER", "CLICKHOUSE_PASSWORD"
_DATABASE = "parity"
_EMBEDDED = "chdb://"


class Address(NamedTuple):
    shown: str
    database: str
    arguments: dict[str, Any]


def address_of(url: str) -> Address:
    """Returns the URL's parts. An error never repeats the URL, since it may hold a password."""
    if url.startswith(f"{_EMBEDDED}/") and "?" not in url:
        return Address(url, _DATABASE, {"interface": "chdb", "path": unquote(url.removeprefix(_EMBEDDED))})
    if "@" in url or "?" in url:
        raise ParityError(f"the URL may hold no user, password or options. Set {USER} and {PASSWORD} instead.")
    try:
        parts = urlsplit(url)
        host, port, database = parts.hostname, parts.port, parts.path.strip("/") or _DATABASE
    except ValueError:
        host = None
    if not host or parts.scheme not in ("http", "https") or not re.fullmatch(r"[\w-]+", database, re.ASCII):
        raise ParityError(
            "that is not a ClickHouse URL. Give its HTTP interface, such as https://host:8443/database, "
            "or chdb:///a/folder for the embedded engine."
        )
    arguments = {"interface": parts.scheme, "host": f"[{host}]" if ":" in host else host, "port": port}
    return Address(f"{parts.scheme}://{parts.netloc}/{database}", database, arguments)


@contextmanager
def connected(address: Address) -> Iterator[Any]:
    """Yields a client in the address's database, which is made if it is not there."""
    for logger in ("clickhouse_connect", "urllib3"):
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    password = os.environ.get(PASSWORD, "")
    if address.arguments["interface"] == "chdb":
        own: dict[str, Any] = {}
        _need_chdb()
    else:  # without a session, a server behind a load balancer answers too
        own = {"username": os.environ.get(USER) or "default", "password": password, "autogenerate_session_id": False}
        # Any replica may answer, and must first catch up with what a push has just written to another.
        own["settings"] = {"select_sequential_consistency": 1}
    try:
        with closing(clickhouse_connect.get_client(**address.arguments, **own)) as client:
            if not client.command(f"exists database `{address.database}`"):
                client.command(f"create database if not exists `{address.database}`")
            client.database = address.database
            yield client
    except ClickHouseError as error:
        cause = (str(error).replace(password, "***") if password else str(error))[:400].strip().rstrip(".")
        raise ParityError(
            f"ClickHouse at {address.shown} failed: {cause}. What it held is safe. "
            f"Check the URL, {USER} and {PASSWORD}, then push again."
        ) from None


def _need_chdb() -> None:
    from importlib.util import find_spec

    if not find_spec("chdb"):
        raise ParityError("a chdb:// URL needs ClickHouse's embedded engine. Run: pip install chdb")
