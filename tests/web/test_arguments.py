"""An argument is understood or refused. It is never ignored, nor matched to nothing."""

import shutil

import pytest
from browsing import browsing

import parity as api
from parity.core.errors import ParityError
from parity.core.words import short
from parity.queries import catalog

WITH_CONFIG = [query.name for query in catalog.saved_queries() if "config" in query.parameters]


def rows(lossy, address):
    name, _, arguments = address.partition("?")
    return lossy.site.get(f"/parity/{name}.json?{arguments}&_shape=array&_stream=on").json()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", WITH_CONFIG)
def test_a_saved_query_takes_a_list_of_configs(lossy, name):
    known = {"sha": lossy.cancelled, "sha_a": lossy.first, "sha_b": lossy.newest, "branch": "main"}
    known |= {"lane": "mi350", "lane_a": "mi350", "lane_b": "mi350"}
    known |= {"test_file": "test_t", "test_class": "TestIt", "test_name": "test_twice"}
    given = {key: value for key, value in known.items() if key in catalog.saved(name).parameters}
    with api.connect(lossy.parity.db) as warehouse:
        listed = warehouse.query(name, **given, config="DEFAULT,distributed,inductor")
        assert listed == warehouse.query(name, **given)


def test_a_view_takes_a_list_of_configs(lossy):
    view = f"verdicts?sha={lossy.first}&"
    assert {row["config"] for row in rows(lossy, view + "config=default,Distributed")} == {"default", "distributed"}
    assert {row["config"] for row in rows(lossy, view + "config__not=default,distributed")} == {"inductor"}
    assert "test_twice" in lossy.page(f"/parity/{view}config=distributed,inductor").text


@pytest.mark.parametrize("name", ["commit_diff", "diff_two_commits"])
def test_a_change_is_understood_in_any_letter_case(lossy, name):
    found = rows(lossy, f"{name}?sha_a={lossy.first}&sha_b={lossy.newest}&lane=mi350&change=REGRESSED")
    assert [row["test_name"] for row in found] == ["test_d1"]


@pytest.mark.parametrize("name", ["jobs", "jobs_of_a_commit"])
def test_yes_and_no_are_understood(lossy, name):
    for word, number in (("yes", 1), ("No", 0)):
        found = rows(lossy, f"{name}?sha={lossy.first}&counted={word}")
        assert {row["counted"] for row in found} == {number}


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        ("jobs.csv?counted=maybe", "counted is maybe"),
        ("verdicts.csv?sha=latest&status=BROKEN", "Give one of: PASSED"),
        ("verdicts.csv?sha=latest@mi350", "takes a commit alone"),
        ("diff_two_commits.csv?sha_a=latest&sha_b=main&change=worse", "Give one of: regressed"),
        ("flaky_tests.csv?sha=latest&last=ten", "Give a number"),
        ("gaps.csv?sha=latest&test_file=a&test_file=b", "test_file is given twice"),
        ("-/gaps?file=a&file=b", "file is given twice"),
        ("-/gaps.csv?file=a&file=b", "file is given twice"),
        ("-/gaps?sha=latest@mi350&lane=mi300", "name different lanes"),
    ],
)
def test_an_argument_that_cannot_apply_is_refused(lossy, address, reason):
    assert reason in lossy.site.get(f"/parity/{address}", 400).text


@pytest.mark.parametrize("command", ["gaps", "jobs", "flaky", "slow", "report", "fixes"])
def test_a_second_lane_is_refused(lossy, command):
    assert "name different lanes" in lossy.parity.run(command, "latest@mi350", "--lane", "mi300", status=1).stderr


@pytest.mark.parametrize("command", [("gaps",), ("triage", "set", "--assignee", "ann")])
def test_an_option_that_takes_one_value_is_refused_twice(lossy, command):
    assert "Give it once" in lossy.parity.run(*command, "--file", "a", "--file=b", status=2).stderr


def test_python_refuses_a_second_lane_but_not_an_alias(lossy):
    with api.connect(lossy.parity.db) as warehouse:
        assert warehouse.gaps(f"{lossy.first}@mi350", lane="MI355") == warehouse.gaps(lossy.first, lane="mi350")
        with pytest.raises(ParityError, match="name different lanes"):
            warehouse.diff(f"{lossy.first}@cuda", f"{lossy.first}@mi350", lane="mi300")


def test_a_name_that_matches_nothing_is_refused(lossy):
    assert "no stored commit is on a branch mian" in lossy.site.get("/parity/agree_trend.csv?branch=mian", 404).text
    configs = ("--config", "default", "--config", "defualt")
    assert "config defualt" in lossy.parity.run("diff", lossy.first, lossy.newest, *configs, status=1).stderr


def test_a_list_says_that_its_commit_lacks_the_config(lossy):
    assert "desk has no config inductor" in lossy.parity.run("losses", "desk", "--config", "inductor").stderr


def test_a_blank_commit_is_not_latest(lossy):
    assert "no commit" in lossy.parity.run("gaps", "", status=1).stderr


def test_a_download_of_a_pruned_commit_says_why_it_is_empty(parity, lossy):
    shutil.copy(lossy.parity.db, parity.db)
    parity.run("prune", "--older-than", "1d", "--yes")
    with browsing(parity.db) as site:
        assert "was pruned" in site.get(f"/parity/alerts.csv?sha={lossy.cancelled}", 404).text


def test_a_blank_base_is_the_same_commit_on_the_page_as_in_its_csv(lossy):
    response = lossy.site.get(f"/parity/count_against_a_baseline?sha={lossy.newest}&lane=mi350&base_sha=")
    assert not response.history
    assert "No base_lane was given, so it is cuda" in response.text


def test_latest_on_two_lanes_blames_no_loss_on_a_commit_that_lacks_one(lossy):
    said = lossy.parity.run("gaps", "latest", "--lane", "mi350", "--lane", "navi31").stderr
    assert f"latest is {short(lossy.first)}" in said
    assert "lost evidence" not in said
