-- What evidence is missing, and what would heal it?
-- One row per commit, lane, config and loss. `tests` counts the UNKNOWN tests in its file, or else its config.
-- `expected` is 1 when it makes the commit incomplete.
select
    s.sha,
    s.lane,
    s.config,
    l.cause,
    l.detail,
    l.remedy,
    l.tests,
    l.expected,
    l.job_config,
    l.shard,
    l.test_file,
    l.job_id
from _sides s
cross join _losses l on l.side_id = s.id
