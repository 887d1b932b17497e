"""Run Datasette on one database."""

from __future__ import annotations

import errno
import ipaddress
import socket
from contextlib import suppress
from pathlib import Path

import uvicorn
from datasette.app import Datasette
from datasette.plugins import pm

from parity.core import terminal
from parity.core.errors import ParityError
from parity.ingest.database import reading
from parity.web import mounts, plugin, undocumented

_NAME = "parity"
_SETTINGS: dict[str, object] = {
    "sql_time_limit_ms": 30_000,  # enough to sort every test of a commit
    "facet_time_limit_ms": 30_000,
    "num_sql_threads": 16,  # so that a few slow queries hold up no other page
    "suggest_facets": False,
    "default_cache_ttl": 0,  # an ingest may finish at any moment
    "truncate_cells_html": 400,
}


def application(db: Path, editable: bool = False, triage_file: Path | None = None) -> Datasette:
    """Returns a Datasette with the database at /parity, whatever its file is called."""
    with reading(db):  # refuses a file that is missing or not ours
        pass
    if not pm.is_registered(plugin):  # as under pytest, where Datasette loads no installed plugin
        pm.register(plugin)
    datasette = undocumented.serving_only(db.absolute(), _NAME, _SETTINGS)
    mounts.set_triage(datasette, _NAME, triage_file, editable)
    undocumented.renew_client(datasette)
    return datasette


def serve(db: Path, host: str, port: int, editable: bool = False, triage_file: Path | None = None) -> None:
    """Returns after Ctrl-C."""
    family, address = _address_of(host, port)
    if not ipaddress.ip_address(address).is_loopback:
        if editable:
            raise ParityError(
                f"--edit has no sign-in, so it serves only this machine, and --host {host} would serve others. "
                "Leave out --host, and reach it from elsewhere through ssh -L."
            )
        terminal.warn(f"anyone who can reach {address} can read all of {db}, and run any query on it.")
    app = application(db, editable, triage_file).app()
    with _listen(family, address, port) as listener:
        url = f"http://{f'[{address}]' if family == socket.AF_INET6 else address}:{listener.getsockname()[1]}/"
        print(f"Serving {db} at {url} ({'triage can be edited; ' if editable else ''}Ctrl-C stops)", flush=True)
        config = uvicorn.Config(app, log_level="warning", lifespan="on", ws="none", timeout_graceful_shutdown=2)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _address_of(host: str, port: int) -> tuple[socket.AddressFamily, str]:
    """Returns the host's address. It is looked up once, so that the address that is checked is the one that is bound."""
    if not host.strip():  # which a socket would take to mean every address
        raise ParityError("--host is empty. Give an address of this machine, such as 127.0.0.1.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return family, str(socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)[0][4][0])
    except (OSError, UnicodeError):
        raise ParityError(f"--host {host} is no known address. Give one of this machine, such as 127.0.0.1.") from None


def _listen(family: socket.AddressFamily, address: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((address, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ParityError(f"port {port} is in use. Stop what is using it, or give another --port.") from None
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise ParityError(f"cannot listen on {address} port {port}: {cause}. Check --host and --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a page's body waits 40 ms behind its headers
    return listener
