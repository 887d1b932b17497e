"""`parity blame`: which files it reads, what it says of a site, and how long that stays true."""

import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from checkouts import ROCM_SKIP, Checkout, sites, store
from driver import SKIP, suite

from parity.core.progress import Bar
from parity.demo.artifacts import Case
from parity.source.blaming import keep_current

HEAD = """# Owner(s): ["module: nn", "oncall: rocm"]
import sys
from torch.testing._internal.common_utils import TEST_WITH_ROCM, TestCase, run_tests, skipIfRocm

"""
PLAIN = HEAD + "class TestIt(TestCase):\n    def test_a1(self): ...\n"
SKIPPED = HEAD + "class TestIt(TestCase):\n    # see #4321\n    @skipIfRocm\n    def test_a1(self): ...\n"
A1 = {"test_a::TestIt::test_a1": ROCM_SKIP}


@pytest.fixture
def checkout(parity):
    return Checkout(parity.folder / "pytorch")


def test_a_site_is_read_as_of_the_commit_and_never_run(parity, checkout):
    checkout.commit({"test/test_a.py": PLAIN})
    message = "Skip a test (#1)\n\nPull Request resolved: https://github.com/pytorch/pytorch/pull/77"
    sha = checkout.commit({"test/test_a.py": SKIPPED + "open('ran', 'w')\n"}, message, author="Author B")
    checkout.commit({"test/test_a.py": "\n\n" + SKIPPED})
    store(parity, sha, A1 | {"test_a::TestIt::test_gone": "needs 2 GPUs", "test_a::TestIt::test_too": "needs 4 GPUs"})

    answer = parity.json("blame", sha, "--source", checkout.folder / "test")

    (site,) = answer["sites"]
    assert site.pop("authored_at").startswith(f"{datetime.now(UTC):%Y}")
    assert site == {
        "sha": sha,
        "site": "test/test_a.py:7",
        "path": "test/test_a.py",
        "line": 7,
        "tests": 1,
        "lanes": "mi350",
        "kind": "decorator",
        "text": "@skipIfRocm",
        "commit": sha,
        "author": "Author B",
        "pr": 77,
        "issue_url": "https://github.com/pytorch/pytorch/issues/4321",
        "owners": "module: nn, oncall: rocm",
        "url": f"https://github.com/pytorch/pytorch/blob/{sha}/test/test_a.py#L7",
        "example": "test_a::test_a1",
    }
    assert (answer["gaps"], answer["gaps_without_site"]) == (3, 2)
    assert [(group["message"], group["tests"]) for group in answer["without_site"]] == [("needs … GPUs", 2)]
    assert not list(parity.folder.rglob("ran"))
    assert [row["label"] for row in parity.json("fixes", sha)] == ["needs … GPUs", "test/test_a.py:7"]
    assert ROCM_SKIP in [row["label"] for row in parity.json("fixes", sha, "--by", "message")]


@pytest.mark.parametrize(("name", "said"), [("f" * 40, "lacks the commit"), ("nightly", "is a label")])
def test_a_commit_that_the_checkout_lacks_is_read_from_its_files(parity, checkout, name, said):
    checkout.commit({"test/test_a.py": SKIPPED})
    store(parity, name, A1)
    assert said in parity.run("blame", name, "--source", checkout.folder).stderr
    assert parity.rows("select site, url, author from gap_sites") == [("test/test_a.py:7", None, "Author A")]


def test_a_plain_folder_gives_sites_with_no_author_and_a_wrong_one_changes_nothing(parity):
    parity.write("plain/test/test_a.py", SKIPPED)
    store(parity, "x", A1)
    assert "no git checkout" in parity.run("blame", "x", "--source", "plain").stderr
    (parity.folder / "empty").mkdir()
    for wrong in ("empty", "nowhere"):
        assert "top folder of a PyTorch checkout" in parity.run("blame", "x", "--source", wrong, status=1).stderr
    assert parity.rows("select site, author from gap_sites") == [("test/test_a.py:7", None)]


def test_a_shallow_clone_blames_nobody(parity, checkout):
    checkout.commit({"test/test_a.py": SKIPPED})
    sha = checkout.commit({"README": "x"}, author="Author B")
    subprocess.run(
        ["git", "clone", "-q", "--depth=1", checkout.folder.as_uri(), "shallow"], cwd=parity.folder, check=True
    )
    store(parity, sha, A1)
    assert "--unshallow" in parity.run("blame", sha, "--source", "shallow").stderr
    assert parity.rows("select line, author from gap_sites") == [(7, None)]


def test_a_file_that_does_not_parse_is_named_each_time_and_the_rest_is_done(parity, checkout):
    broken = {
        "test_b": "def (",
        "test_c": b"\xff\xfe\0",
        "test_d": "x = " + "(" * 500,
        "test_e": "x = 1" + "+1" * 50_000,
    }
    sha = checkout.commit({"test/test_a.py": SKIPPED} | {f"test/{name}.py": text for name, text in broken.items()})
    store(parity, sha, A1 | {f"{name}::TestIt::test_x": ROCM_SKIP for name in broken})
    for _ in range(2):
        said = parity.run("blame", sha, "--source", checkout.folder).stderr
        assert all(f"test/{name}.py does not parse" in said for name in broken)
        assert sites(parity, sha) == {"test_a1": "test/test_a.py:7"}


def test_files_that_never_run_on_rocm(parity, checkout):
    tests = "class TestIt(TestCase):\n    def test_x(self): ...\n"
    sha = checkout.commit(
        {
            "test/run_test.py": 'WINDOWS_BLOCKLIST = ["test_e"]\nROCM_BLOCKLIST = [\n    "rpc/test_b",\n    "test_other",\n]\n',
            "test/rpc/test_b.py": HEAD + tests,
            "test/test_c.py": f"{HEAD}if TEST_WITH_ROCM:\n    print('no')\n    sys.exit(0)\n{tests}",
            "test/test_d.py": f"{HEAD}{tests}if __name__ == '__main__':\n    if not TEST_WITH_ROCM:\n        run_tests()\n",
            "test/test_e.py": f"{HEAD}{tests}if __name__ == '__main__':\n    run_tests()\n",
        }
    )
    gone = ("rpc.test_b", "test_c", "test_d", "test_e")
    store(parity, sha, {f"{file}::TestIt::test_x": None for file in gone} | {"test_other::TestOther::test_y": None})
    parity.run("unskip", sha, "--source", checkout.folder, "--patch", "all.patch")
    assert dict(parity.rows("select test_file, site from gap_sites")) == {
        "rpc.test_b": "test/run_test.py:3",
        "test_c": "test/test_c.py:5",
        "test_d": "test/test_d.py:8",
    }
    checkout.git("apply", parity.folder / "all.patch")
    assert checkout.git("grep", "-l", "TEST_WITH_ROCM\\|rpc/").split() == ["test/rpc/test_b.py", "test/test_e.py"]


def test_a_later_commit_sees_every_change_that_matters(parity, checkout):
    test = "from helpers import skip\nclass TestIt:\n    @skip\n    def test_a1(self): ...\n"
    helper = HEAD + "import unittest\nWHY = {!r}\nskip = unittest.skipIf(TEST_WITH_ROCM, WHY)\n"
    steps = [
        ({"test/test_a.py": test}, None),
        ({"test/helpers.py": helper.format("slow")}, 3),
        ({"test/helpers.py": "import os\n" + helper.format("slow")}, 3),
        ({"test/helpers.py": helper.format("wrong")}, None),
        ({"test/helpers.py": helper.format("slow"), "test/test_a.py": f"\n{test}"}, 4),
    ]
    for files, line in steps:
        sha = checkout.commit(files)
        store(parity, sha, {"test_a::TestIt::test_a1": "slow"})
        parity.run("blame", sha, "--source", checkout.folder)
        assert sites(parity, sha) == ({"test_a1": f"test/test_a.py:{line}"} if line else {})


def test_sites_outlive_a_restatement_and_lapse_with_their_message(parity, checkout):
    sha = checkout.commit({"test/test_a.py": SKIPPED})
    store(parity, sha, A1)
    parity.run("blame", sha, "--source", checkout.folder)
    parity.run("rules", "load", parity.write("own.toml", '[aliases]\ngfx9999 = "mi350"\n'))
    store(parity, sha, A1)
    assert sites(parity, sha) == {"test_a1": "test/test_a.py:7"}
    store(parity, sha, dict.fromkeys(A1, "another reason"))
    assert sites(parity, sha) == {}
    assert "parity blame" in parity.run("fixes", sha, "--by", "site").stderr


def test_sites_are_kept_current_and_go_with_a_pruned_commit(parity, checkout, world):
    world.clock = datetime.now(UTC).replace(microsecond=0, hour=1) - timedelta(days=30)
    commits = [world.commit() for _ in range(3)]
    for commit in commits[:2]:
        commit.sha = checkout.commit({"test/test_a.py": SKIPPED})
    for commit in commits:
        world.trunk(suite(), suite(a1=SKIP), commit)
    shas = [commit.sha for commit in commits]
    parity.run("ingest", *shas)

    (warning,) = keep_current(parity.db, checkout.folder, shas, Bar())

    assert "1 commit got no sites" in warning
    assert sorted(parity.rows("select sha from gap_sites")) == sorted((sha,) for sha in shas[:2])
    parity.run("prune", "--older-than", "1d", "--yes")
    assert parity.rows("select sha from gap_sites") == parity.rows("select * from _skip_sites") == []


def test_points_count_each_config_of_the_headline(parity, world):
    world.trunk(suite(), suite(a1=SKIP, d1=Case("SKIPPED", "b"), i1=Case("SKIPPED", "c")))
    parity.run("ingest")
    assert [row["agree_points"] for row in parity.json("fixes")] == [12.5] * 3


def test_authors_of_many_files_are_found_through_merges_and_renames(parity, checkout):
    names = [f"test_{n}" for n in range(9)]
    texts = {name: SKIPPED + f"# {name}\n" * 9 for name in names}
    checkout.commit({"test/test_0.py": PLAIN, "test/test_1.py": PLAIN, "test/old.py": texts["test_2"]})
    checkout.git("checkout", "-qb", "side")
    checkout.commit({"test/test_0.py": texts["test_0"]}, author="On a branch")
    checkout.git("checkout", "-q", "-")
    checkout.commit({"test/test_1.py": texts["test_1"]}, author="In between")
    checkout.git("mv", "test/old.py", "test/test_2.py")
    checkout.commit({}, author="Renamer")
    checkout.git("merge", "-q", "--no-edit", "side", author="Merger")
    checkout.commit({f"test/{name}.py": f"{text}# more\n" for name, text in texts.items()}, author="Last")
    sha = checkout.commit({"README": "x"}, author="Elsewhere")
    store(parity, sha, {f"{name}::TestIt::test_a1": ROCM_SKIP for name in names})
    parity.run("blame", sha, "--source", checkout.folder)
    authors = [author for (author,) in parity.rows("select author from gap_sites order by path")]
    assert authors == ["On a branch", "In between", "Author A", *["Last"] * 6]


@pytest.mark.parametrize("broken", [False, True])
def test_a_long_file_is_read_rightly_and_checked_throughout(parity, checkout, broken):
    """Its strings hold what looks like methods, and the fault is in a function that has no gap."""
    look_alike = "\n\n    @skipIfRocm\n    def test_a1(self):\n        pass" * 40
    methods = "".join(f'\n    def test_{n}(self):\n        code = """{look_alike}"""\n' for n in range(30))
    before = f"{HEAD}class TestIt(TestCase):{methods}{'        1 +' * broken}\n"
    sha = checkout.commit({"test/test_a.py": f"{before}    @skipIfRocm\n    def test_a1(self): ...\n{methods}"})
    store(parity, sha, A1)

    done = parity.run("blame", sha, "--source", checkout.folder)

    line = before.count("\n")
    assert parity.rows("select line from gap_sites") == ([] if broken else [(line + 1,)])
    assert (f"does not parse (invalid syntax on line {line})" in done.stderr) == broken


def test_a_file_indented_by_two_is_not_taken_for_broken(parity, checkout):
    """What stands four spaces in is then no method, but part of a function's body."""
    helper = "def helper():\n  if ready:\n" + "    step()\n" * 500 + "\n    def inner(): ...\n\n"
    before = f"{HEAD}{helper}class TestIt(TestCase):\n"
    sha = checkout.commit({"test/test_a.py": f"{before}  @skipIfRocm\n  def test_a1(self): ...\n"})
    store(parity, sha, A1)
    assert "does not parse" not in parity.run("blame", sha, "--source", checkout.folder).stderr
    assert parity.rows("select line from gap_sites") == [(before.count("\n") + 1,)]


def test_a_guard_that_ends_in_a_function_is_found_and_lifted(parity, checkout):
    guarded = (
        "class TestIt(TestCase):\n    if not TEST_WITH_ROCM:\n        def test_a1(self):\n            assert 1 + 1\n"
    )
    sha = checkout.commit({"test/test_a.py": HEAD + guarded})
    store(parity, sha, {"test_a::TestIt::test_a1": None})

    (site,) = parity.json("blame", sha, "--source", checkout.folder)["sites"]

    assert (site["site"], site["kind"]) == ("test/test_a.py:6", "guard")
    parity.run("unskip", sha, "--source", checkout.folder, "--site", site["site"], "--patch", "p")
    assert "-    if not TEST_WITH_ROCM:" in (parity.folder / "p").read_text()


def test_a_name_after_a_starred_one_is_not_taken_for_its_neighbour(parity, checkout):
    source = """import unittest
first, *rest, last = 0, 0, False, True
class TestIt(unittest.TestCase):
    @unittest.skipIf(last, "slow")
    @unittest.skipIf(unknown, "slow")
    def test_a(self): ...
"""
    sha = checkout.commit({"test/test_a.py": source})
    store(parity, sha, {"test_a::TestIt::test_a": "slow"})
    parity.run("blame", sha, "--source", checkout.folder)
    assert parity.rows("select site from gaps") == [(None,)]
