"""`parity serve`, and Datasette's own pages for our views and queries."""

import asyncio
import csv
import hashlib
import io
import json
import re
import shutil
import signal
import socket
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import pytest
import requests
from browsing import Page, browsing, serving
from datasette.app import Datasette
from driver import Parity, case, junit

from parity.queries import catalog
from parity.web import downloads

MANY = 2_345  # over Datasette's row limit, and over one batch of ours


@pytest.fixture(scope="module")
def shas(demo_db):
    """Up to `latest`, which passes over the red commit at the end."""
    with closing(sqlite3.connect(demo_db)) as db:
        return [sha for (sha,) in db.execute("select sha from commits where branch = 'main' order by position")][:-1]


@pytest.fixture(scope="module")
def many(tmp_path_factory):
    parity = Parity(tmp_path_factory.mktemp("many"))
    skip = '<skipped message="=1+1"/>'
    parity.write("r.xml", junit(*(case(f"test_{n}", skip, file="test_m.py") for n in range(MANY))))
    parity.run("import", "r.xml", "--sha", "run", "--lane", "gpu")
    with browsing(parity.db) as site:
        yield site


def fetch(url):
    with requests.Session() as session:
        session.trust_env = False
        return session.get(url, timeout=120)


def test_it_serves_any_file_at_one_path_and_stops_quietly(parity, demo_db, shas):
    odd = parity.folder / "my runs #2?.sqlite"
    shutil.copy(demo_db, odd)
    before = hashlib.sha1(odd.read_bytes()).digest()
    with serving(parity, "--db", odd) as (url, process):
        assert url.startswith("http://127.0.0.1:")
        assert fetch(f"{url}/parity/commits.json?sha=latest&_shape=array").json()[0]["sha"] == shas[-1]
        assert fetch(f"{url}/").status_code == 200
        assert fetch(f"{url}/nowhere").status_code == 404
        assert fetch(f"{url}/parity?sql=delete+from+_commits").status_code == 400
        assert fetch(f"{url}/parity.csv?sql=with+x+as+(select+1)+delete+from+_commits").status_code == 400
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=120) == ("", "")
        assert process.returncode == 0
    assert hashlib.sha1(odd.read_bytes()).digest() == before


def test_a_busy_port_is_one_line(demo):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        error = demo.run("serve", "--port", port, status=1).stderr
    assert error == f"error: port {port} is in use. Stop what is using it, or give another --port.\n"


def test_a_missing_or_foreign_database_is_one_line(parity):
    assert parity.run("serve", status=1).stderr.startswith("error: no database at parity.db.")
    assert not parity.db.exists()
    parity.rows("create table notes (text)")
    assert parity.run("serve", status=1).stderr.startswith("error: parity.db is not a parity database.")


def test_the_index_describes_what_is_public_and_lists_nothing_else(site):
    page, index = site.page("/parity"), site.get("/parity.json").json()
    assert {view["name"] for view in index["views"]} == {view.name for view in catalog.views()}
    assert {query["name"] for query in index["queries"]} == {query.name for query in catalog.saved_queries()}
    assert index["tables"] == []
    for query in [*catalog.views(), *catalog.saved_queries()]:
        assert (query.name, f"/parity/{query.name}") in page.links
        assert query.description.partition("`")[0].strip() in page.text


@pytest.mark.parametrize("query", [*catalog.views(), *catalog.saved_queries()], ids=lambda query: query.name)
def test_every_view_and_query_opens_unfiltered(site, query):
    assert query.description.partition("`")[0].strip() in site.page(f"/parity/{query.name}").text


def test_a_large_view_opens_at_the_newest_commit_but_its_downloads_are_not_filtered(site, shas):
    assert dict(site.get("/parity/gaps").url.params) == {"sha": shas[-1]}
    assert dict(site.get("/parity/commit_diff").url.params) == {"sha_a": shas[-2], "sha_b": shas[-1]}
    assert dict(site.get("/parity/gaps?lane=mi350").url.params) == {"lane": "mi350"}
    assert {row["sha"] for row in csv.DictReader(io.StringIO(site.get("/parity/gaps.csv").text))} > set(shas)
    assert "where" not in site.get("/parity/gaps.json").json()["query"]["sql"]


def test_rows_are_counted_only_when_asked(site):
    page = site.page("/parity/commits")
    assert "16 rows" not in page.text
    assert "18 rows" in site.page(page.link("Count the rows.")).text


def test_short_shas_are_expanded(site, shas):
    def found(url):
        return [row["sha"] for row in site.get(f"{url}&_shape=array").json()]

    assert found(f"/parity/commits.json?sha={shas[2][:7]}") == [shas[2]]
    assert found(f"/parity/commits.json?parent_sha__exact={shas[2][:7].upper()}") == [shas[3]]
    assert set(found(f"/parity/commits.json?sha__in={shas[0][:8]},latest")) == {shas[0], shas[-1]}
    assert found("/parity.json?sql=select+:sha+as+sha&sha=latest") == [shas[-1]]
    assert site.get("/parity/gaps.json?sha=fffffff", 404).json()["error"].startswith("no commit fffffff")


def test_only_commits_and_lanes_are_respelled_in_a_users_own_sql(site):
    url = "/parity.json?_shape=array&sql=select+:lane,:status,:sha&lane=MI355&status=skipped&sha=mine"
    assert site.get(url).json() == [{":lane": "mi350", ":status": "skipped", ":sha": "mine"}]


def test_a_whole_sha_that_is_not_stored_has_no_rows_and_says_why(site):
    answer = site.get(f"/parity/commits.json?sha={'f' * 40}").json()
    assert answer["rows"] == []
    assert answer["notices"][0].startswith("no commit ffff")


def test_diff_two_commits_is_the_view_with_regressions_first(site, shas):
    rows = site.get(f"/parity/diff_two_commits.json?sha_a={shas[-2][:9]}&sha_b=latest&lane=mi350&_shape=array").json()
    view = site.get(f"/parity/commit_diff.json?sha_a={shas[-2]}&sha_b={shas[-1]}&lane=mi350&_stream=on").json()
    assert sorted((row["test_name"], row["change"]) for row in rows) == sorted(
        (r["test_name"], r["change"]) for r in view
    )
    assert rows[0]["change"] == "regressed"


def test_why_a_job_did_not_count(site):
    url = "/parity/why_did_this_job_not_count.json?_shape=array"
    (job,) = site.get(f"{url}&sha=latest&job=RERUN_disabled").json()
    assert (job["counted"], job["counted_instead"]) == (0, "linux-noble-rocm-py3.11-mi350")
    assert "rerun_disabled_tests" in job["reason"]
    assert site.get(f"{url}&job={job['job_id']}").json() == [job]


@pytest.mark.parametrize(
    "url",
    [
        "/parity/verdicts",
        "/parity/verdicts?status=SKIPPED&_sort_desc=test_name&_size=10&_next=20",
        "/parity/find_tests?fragment=test_",
        "/parity?sql=select+*+from+verdicts",
        "/parity/-/search?q=test_",
    ],
)
def test_no_link_leads_to_a_cut_file(many, url):
    links = [link for _, link in many.page(url).links if ".csv" in link or ".json" in link]
    assert len(links) >= 2
    for link in links:
        text = many.get(link).text
        if ".csv" in link:
            rows = list(csv.DictReader(io.StringIO(text)))
        else:
            rows = list(map(json.loads, text.splitlines())) if "_nl=on" in link else json.loads(text)
        assert len({row["test_name"] for row in rows}) == len(rows) == MANY, link


@pytest.mark.parametrize("lane", ["", "&lane=mi350"])
def test_whole_lanes_download_as_the_view_has_them(site, lane):
    url = f"/parity/verdicts.csv?sha=latest{lane}"
    whole = site.get(url).text
    assert whole.count("SKIPPED") > 1
    assert whole == site.get(f"{url}&test_name__notnull=1").text


def test_a_download_obeys_its_page_and_holds_no_formula(many):
    url = "/parity/verdicts.csv?test_name__glob=*_7&_col=test_name&_col=message"
    assert many.get(url).text == "test_name,message\r\ntest_7,'=1+1\r\n"
    assert many.get(url.replace(".csv", ".json") + "&_stream=on").json() == [{"test_name": "test_7", "message": "=1+1"}]
    assert many.get("/parity/tests.csv?_col=test_name&_sort=test_name&_size=2").text.split() == [
        "test_name",
        "test_0",
        "test_1",
    ]
    assert many.get("/parity/verdicts.json?status=FAILED&_stream=on").json() == []
    assert "has no column colour" in many.page("/parity/verdicts.csv?colour=red", 400).text


@pytest.mark.slow
def test_a_download_that_fails_part_way_does_not_look_finished(demo):
    sql = "select json(iif(row_number() over () < 5000, '1', 'x')) from verdicts"
    with serving(demo) as (url, _), pytest.raises(requests.exceptions.ChunkedEncodingError):
        fetch(f"{url}/parity.csv?{urlencode({'sql': sql})}")


@pytest.mark.slow
def test_a_paused_download_holds_no_snapshot(demo):
    sql = "select test_name, hex(randomblob(1000)) from verdicts limit 12000"  # more than the sockets hold
    with serving(demo) as (url, _), requests.Session() as session:
        session.trust_env = False
        paused = session.get(f"{url}/parity.csv?{urlencode({'sql': sql})}", stream=True, timeout=120)
        with closing(sqlite3.connect(demo.db, timeout=120, isolation_level=None)) as db:
            db.execute("create table mine (text)")
            busy, _, _ = db.execute("pragma wal_checkpoint(truncate)").fetchone()  # waits for every older snapshot
        assert not busy
        assert len(paused.text.splitlines()) == 1 + 12_000


def test_a_download_that_stays_paused_past_our_memory_is_broken_off(demo_db, monkeypatch, capsys):
    monkeypatch.setattr(downloads, "_BATCHES_AHEAD", 1)
    monkeypatch.setattr(downloads, "_PATIENCE_SECONDS", 0.05)
    sent = []

    async def paused(message):
        sent.append(message)
        if message["type"] == "http.response.body":
            await asyncio.Event().wait()

    asyncio.run(downloads.stream(demo_db, downloads.Download("all", "csv", "select * from verdicts", {}), paused))
    assert sent[-1]["more_body"]
    assert "the download of all failed: it was paused" in capsys.readouterr().err


@pytest.mark.slow
def test_abandoned_queries_hold_up_no_page(demo):
    sql = "with recursive n as (select 1 union all select 1 from n) select count(*) from n"
    with serving(demo) as (url, _):
        # These have no time limit, and are more than the server has threads.
        for _ in range(40):
            with socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2]))) as client:
                client.sendall(
                    f"GET /parity.csv?{urlencode({'sql': sql})} HTTP/1.1\r\nhost: localhost\r\n\r\n".encode()
                )
                assert fetch(f"{url}/parity/commits.json").status_code == 200


def test_every_column_of_a_view_is_described_on_its_page(site):
    page = site.page("/parity/lanes")
    assert "sound 1 when no more than named files were lost" in page.text
    assert re.findall(r"<dt>(\w+)</dt>", page.html) == site.get("/parity/lanes.json").json()["columns"]


def test_columns_of_one_name_keep_their_own_values(site):
    page = site.page("/parity?" + urlencode({"sql": "select 'PASSED' as status, 'FAILED' as status, 7 as sha"}))
    assert Page(page.html.partition("<tbody>")[2].partition("</tbody>")[0]).text == "PASSED FAILED 7"


def test_plain_datasette_has_our_pages_for_our_database_alone(parity, demo_db):
    shutil.copy(demo_db, ours := parity.folder / "runs.db")
    parity.rows("create table _notes as select 'abc' as sha, 'PASSED' as status")  # another program's parity.db
    with browsing(datasette=Datasette([str(ours), str(parity.db)])) as site:
        assert "AGREE % on main" in site.page(site.page("/runs").link("parity")).text
        assert site.page("/runs/-/home").link("Gaps") == "/runs/-/gaps"
        assert site.get("/parity.json").json()["queries"] == []
        assert site.get("/parity/_notes.json?sha=abc&_shape=arrayfirst").json() == [1]
        for url in ("/", "/parity", "/parity/_notes"):
            assert "parity-header" not in site.get(url).text
            assert "/-/commit" not in site.get(url).text


def test_datasettes_permissions_hold(demo_db):
    with browsing(datasette=Datasette([str(demo_db)], metadata={"allow": {"id": "root"}})) as site:
        for url in ("/", "/parity/-/gaps", "/parity/gaps?sha=fff", "/parity/gaps.csv", "/parity.csv?sql=select+1"):
            site.get(url, 403)
