"""A signature's row is worked out from one failure of each kind. It must be what all its rows of `failures` give."""

import random
from collections import Counter, defaultdict

import pytest
from driver import PASS, SKIP, Case, suite

from parity.demo.world import CUDA, MI300, MI350

CAUSES = [Case("FAILED", f"RuntimeError: the {part} broke at {{}}") for part in ("kernel", "driver")]
NAMES = [f"{file}{number}" for file in "abdi" for number in range(1, 9)]
OWNERS = "".join(f'[[owners]]\nassignee = "team-{name}"\nmessage = "*at {NAMES.index(name)}"\n' for name in NAMES[::2])


def cases(dice, red):
    chosen = [dice.choice([PASS, PASS, SKIP, None, *dice.choices(CAUSES, k=red)]) for _ in NAMES]
    numbered = [each and each._replace(message=each.message.format(number)) for number, each in enumerate(chosen)]
    return suite(**dict(zip(NAMES, numbered, strict=True)))


def counted(sha, failures):
    by_signature = defaultdict(list)
    for row in failures:
        by_signature[row["signature"]].append(row)
    for signature, rows in by_signature.items():
        named = [row for row in rows if row["test_name"]]
        example, files = (named or rows)[0], Counter(row["test_file"] for row in rows if row["test_file"])

        def tests(among):
            return len({row["test_name"] for row in among})

        expected = {
            "tests": tests(named),
            "unnamed": len(rows) - len(named),
            "rocm_only": tests(row for row in named if row["cuda_status"] == "PASSED"),
            "cuda_failed": tests(row for row in named if row["cuda_status"] == "FAILED"),
            "new_tests": tests(row for row in named if row["since_sha"] == sha and row["last_passed_sha"]),
            "lanes": list(dict.fromkeys(row["lane"] for row in rows)),
            "files": sorted(files, key=lambda file: (-files[file], file)),
            "message": example["exception"] or example["message"],
            "job_id": example["job_id"],
            "triaged": min(row["triaged"] for row in rows),
        }
        for column in ("assignee", "state", "ticket", "comments"):
            expected[column] = ", ".join(sorted({row[column] for row in rows} - {None})) or None
        yield signature, expected


@pytest.mark.parametrize("seed", range(4))
def test_a_signature_counts_what_its_rows_say(parity, world, seed):
    dice = random.Random(seed)
    for _ in range(3):
        run = world.trunk(cases(dice, 1), cases(dice, 6))
        world.add_build(run, MI300, cases(dice, 6))
        run.job(CUDA, "default", dice.choice([1, 2])).cancel()
    run.job(MI350, "inductor", 1).conclusion = "timed_out"
    sha = run.commit.sha
    parity.run("ingest", *(commit.sha for commit in world.commits), status=3)
    failing = parity.rows(
        "select distinct test_name, signature from failures where sha = ? and lane = 'mi350' and test_name not null",
        sha,
    )
    edits = [
        [],
        ["rules", "load", parity.write("rules.toml", OWNERS)],
        ["triage", "set", "--signature", dice.choice(failing)[1], "--ticket", "T-1", "--state", "blocked"],
        *(["triage", "set", name, "--ticket", name, "--assignee", "own"] for name, _ in dice.sample(failing, 5)),
    ]
    for edit in edits:
        if edit:
            parity.run(*edit, status=(0, 3))
        for only in ([], ["--file", "test_a"], ["--untriaged"], ["--lane", "cuda", "--lane", "mi300"]):
            answer = parity.json("failures", sha, *only, status=3)
            expected = dict(counted(sha, answer["failures"]))
            found = {
                row["signature"]: {key: row[key] for key in expected[row["signature"]]} for row in answer["signatures"]
            }
            assert found == expected
            assert only or len(found) > len(CAUSES)
            if not only:
                assert [(len(answer["failures"]),)] == parity.rows(
                    "select count(*) from failures where sha = ? and lane != 'cuda'", sha
                )
