"""The benchmark reaches everything. No time is judged here."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import reference_pages

from parity.web.routes import PAGES


@pytest.mark.slow
def test_the_small_benchmark_measures_every_command_and_page():
    pytest.importorskip("chdb")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = [sys.executable, "-m", "benchmarks.run", "small"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    names = [name.removeprefix("parity ") for name, _ in reference_pages.commands()] + [f"page {n}" for n in PAGES]
    assert [name for name in names if f"  {name}" not in done.stdout] == ["serve"]
