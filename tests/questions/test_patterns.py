"""Machine or code: what history says beside each signature."""

import pytest
from driver import PASS, suite

from parity.demo.artifacts import Case
from parity.demo.world import CUDA, MI350

CASES = {"P": PASS, "F": Case("FAILED", "RuntimeError: ECC error"), "O": Case("FAILED", "KeyError: another cause")}
CASES["D"] = PASS  # its job dies in set-up
NOTHING = dict.fromkeys(("runner_name", "runner_label", "image_change", "toolkit_change")) | {"intermittent": False}


def judged(parity, world, story, machines="", labels="", images=""):
    """Each argument has a letter for each commit. Returns what is said of the one signature on the last."""
    for n, letter in enumerate(story):
        build = MI350._replace(runner=f"{MI350.runner}.{labels[n]}") if labels else MI350
        if images:
            build = build._replace(image=f"ci/rocm:{images[n]}", toolkit=f"ROCM_VERSION=7.{images[n]}")
        run = world.run(world.commit())
        world.add_build(run, CUDA, suite())
        world.add_build(run, build, suite(a1=CASES[letter]))
        job = run.job(build, "default", 1)
        job.runner_name = machines[n] if machines else f"pod-{job.id}"
        if letter == "D":
            job.conclusion = "failure"
            job.lose_reports()
            job.log_on_s3 = job.log_on_github = "Failed to detect GPUs\n##[error]Process completed with exit code 1.\n"
    status = 3 if "D" in story else 0
    parity.run("ingest", *(commit.sha for commit in world.commits), status=status)
    (row,) = parity.json("failures", status=status)["signatures"]
    return {key: row[key] for key in NOTHING if row[key]}, parity.run("failures", status=status).stdout


@pytest.mark.parametrize(
    ("story", "given", "expected", "phrase"),
    [
        ("FPFF", {"machines": "xyxx"}, {"intermittent": True, "runner_name": "x"}, "only on the machine x"),
        ("DPDD", {"machines": "xyxx"}, {"intermittent": True, "runner_name": "x"}, "only on the machine x"),
        ("FPFF", {"labels": "abaa"}, {"intermittent": True, "runner_label": f"{MI350.runner}.a"}, "labelled"),
        ("FPFF", {"machines": "xxxx"}, {"intermittent": True}, "intermittent"),  # it has nowhere else to run
        ("PFFF", {"machines": "yxxx"}, {}, ""),  # the code may have broken
        ("FFPFF", {"machines": "zxyxx"}, {"intermittent": True}, ""),
        ("OPF", {}, {}, ""),
        ("PFF", {"images": "112"}, {}, ""),
        (
            "OOFF",
            {"images": "1122"},
            {"image_change": "ci/rocm:1 to ci/rocm:2", "toolkit_change": "ROCm 7.1 to ROCm 7.2"},
            "began with the change from ROCm 7.1 to ROCm 7.2",
        ),
    ],
)
def test_a_pattern_needs_evidence(parity, world, story, given, expected, phrase):
    found, text = judged(parity, world, story, **given)
    assert found == expected
    assert phrase in " ".join(text.split())
