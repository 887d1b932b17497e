"""Each number is defined once, so a change in that one place reaches every command, view and page."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from driver import PASS, SKIP, suite

ROOT = Path(__file__).parents[2]
# Run against a copy of the package. Prints the lane's AGREE % as each of its printers gives it.
ASK = """
import json, sys
from pathlib import Path
from browsing import browsing
from driver import Parity
import parity

command, (before, after) = Parity(Path.cwd()), sys.argv[1:]
with parity.connect() as warehouse, browsing(command.db) as browser:
    print(json.dumps({
        "package": parity.__file__,
        "figures": {
            "commits": next(lane for lane in command.json("commits")[0]["lanes"] if lane["lane"] == "mi350")["agree_pct"],
            "report": command.json("report")["lanes"][0]["agree_pct"],
            "report --against": command.json("report", "--against", before + "@cuda")["lanes"][0]["agree_pct"],
            "explain": command.json("explain", before, after)["closing_agree_pct"],
            "digest": command.json("digest", "--since", before)["lanes"][0]["agree_pct"],
            "fixes": 100 - sum(row["agree_points"] for row in command.json("fixes")),
            "lanes": warehouse.query("select agree_pct from lanes where sha = :sha and lane = 'mi350'", sha=after)[0]["agree_pct"],
        },
        "pages": {page: browser.page(page).text for page in ("home", "commits", "commit", f"compare?a={before}")},
    }))
"""


@pytest.mark.parametrize(("configs", "agree"), [(None, 62.5), ("(DEFAULT, DISTRIBUTED)", 100 * 5 / 6)])
def test_changing_the_headlines_configs_changes_every_answer(parity, world, configs, agree):
    runs = [world.trunk(suite(), suite(a1=SKIP, i1=SKIP, i2=status)) for status in (PASS, SKIP)]
    shas = [run.commit.sha for run in runs]
    parity.run("ingest", *shas)
    copy = parity.folder / "edited" / "parity"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "build", "docs", "tests", "*.db*"))
    if configs:
        words, line = copy / "core/words.py", "HEADLINE_CONFIGS = "
        words.write_text(words.read_text().replace(line, f"{line}{configs}  # was "))
    env = parity.env | {"PYTHONPATH": os.pathsep.join(map(str, (copy.parent, ROOT / "tests")))}
    said = json.loads(subprocess.check_output([sys.executable, "-c", ASK, *shas], cwd=parity.folder, env=env))
    assert Path(said["package"]).parent == copy
    assert said["figures"] == dict.fromkeys(said["figures"], pytest.approx(agree, abs=0.005))
    assert [page for page, text in said["pages"].items() if not re.search(rf"{agree:.2f}\d*%", text)] == []
