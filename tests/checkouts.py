"""Build small git checkouts, run their tests under real pytest, and store the results."""

import os
import subprocess
import sys
import xml.etree.ElementTree as ET
from pathlib import Path
from xml.sax.saxutils import quoteattr

from driver import case, junit

ROCM = {"PYTORCH_TEST_WITH_ROCM": "1"}
ROCM_SKIP = "skipIfRocm: test doesn't currently work on the ROCm stack"


def files_in(name):
    """{path: text} from a file of tests/source, in which each part starts with `=== path`."""
    parts = (Path(__file__).with_name("source") / name).read_text(encoding="utf-8").split("\n=== ")[1:]
    return dict(part.split("\n", 1) for part in parts)


class Checkout:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "-q")

    def git(self, *args, author="Author A"):
        who = ("-c", f"user.name={author}", "-c", "user.email=a@example.invalid", "-c", "core.autocrlf=false")
        return subprocess.check_output(["git", *who, *map(str, args)], cwd=self.folder, text=True).strip()

    def commit(self, files, message="Add tests", author="Author A"):
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(text if isinstance(text, bytes) else text.encode())
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty", author=author)
        return self.git("rev-parse", "HEAD")

    def pytest(self, report, environment):
        """{(class, name): its skip's message, or None}. Every test that runs must pass."""
        command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--junitxml={report}"]
        plain = {"PYTHONPATH": ".", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTORCH_TEST_WITH_ROCM": "0"}
        done = subprocess.run(
            command, cwd=self.folder / "test", env=os.environ | plain | environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout[-3000:]
        skips = ((each, each.find("skipped")) for each in ET.parse(report).iter("testcase"))
        return {
            (each.get("classname"), each.get("name")): None if skip is None else skip.get("message")
            for each, skip in skips
        }


def store(parity, sha, tests, lane="mi350"):
    """`tests` maps "file::class::name" to its skip's message, or to None for one that the lane lacks. CUDA passes all."""
    for side in ("cuda", lane):
        cases = [case("test_runs", classname="test_other.TestOther")]
        for test, message in tests.items():
            file, cls, name = test.split("::")
            if side == "cuda" or message is not None:
                skip = "" if side == "cuda" else f"<skipped message={quoteattr(message)}/>"
                cases.append(case(name, skip, classname=f"{file}.{cls}"))
        parity.run("import", parity.write(f"{side}.xml", junit(*cases)), "--sha", sha, "--lane", side)


def sites(parity, sha):
    return parity.by_name("gap_sites", "site", sha=sha)


def every_site(parity, sha, checkout):
    """The options that name each site, as those for an architecture or a version must be."""
    parity.run("blame", sha, "--source", checkout.folder)
    found = parity.rows("select distinct site from gaps where sha = ? and site is not null", sha)
    return [f"--site={site}" for (site,) in found]
