"""The tour's commands run on the demo as typed."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from driver import COMMAND

TOUR = Path(__file__).parents[2] / "docs/tour.md"


@pytest.mark.slow
def test_every_command_of_the_tour_runs_as_typed(parity):
    lines = "".join(re.findall(r"(?s)```sh\n(.*?)```", TOUR.read_text(encoding="utf-8"))).splitlines()
    expected = [f"{''.join(re.findall(r'# exits (.)', line)) or 0} {line}" for line in lines]
    script = "".join(f"{line}\necho $? >> statuses\n" for line in lines)
    env = parity.env | {"PATH": f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"}

    done = subprocess.run(["sh", "-c", script], cwd=parity.folder, env=env, capture_output=True, text=True)

    statuses = (parity.folder / "statuses").read_text().split()
    assert [f"{status} {line}" for status, line in zip(statuses, lines, strict=True)] == expected, done.stderr
    assert "solver-team" in (parity.folder / "parity-demo-triage.jsonl").read_text()
    assert "skipCUDAIfRocm" not in (parity.folder / "parity-demo-checkout/test/test_linalg.py").read_text()
    assert "solver-team" in (parity.folder / "monday.html").read_text(encoding="utf-8")
