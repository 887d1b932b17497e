"""An artifact that changes upstream replaces the stored one only when it is no poorer."""

import pytest
from driver import case, junit, suite

from parity.demo.artifacts import zipped
from parity.demo.world import MI350


def artifact(*reports):
    """Each report is a string of digits, one for each of its tests."""
    return zipped(
        {
            f"test-reports/python-pytest/test_a/test_a-{place:016x}.xml": junit(
                *(case(f"test_a{number}") for number in numbers)
            ).encode()
            for place, numbers in enumerate(reports)
        }
    )


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        (["1", "2"], ["1"], "12"),
        (["12"], ["1"], "12"),
        (["12"], ["1", "", ""], "12"),
        (["1"], ["1", "2"], "12"),
        (["1", "", ""], ["12"], "12"),
        (["12"], ["13"], "13"),
    ],
)
def test_the_copy_with_more_results_is_kept(parity, fake, world, first, second, kept):
    run = world.trunk(suite(), suite())
    job = run.job(MI350, "default")
    job.lose_log()
    for reports in (first, second):
        job.on_s3, job.on_github = artifact(*reports), None
        parity.run("ingest", run.commit.sha)
    assert sorted(parity.by_name("results", job_id=job.id)) == [f"test_a{number}" for number in kept]
    fake.requests.clear()
    parity.run("ingest", run.commit.sha)
    assert not [request for request in fake.requests if request.path.endswith(".zip")]
