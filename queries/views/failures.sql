-- What failed, for what cause, since when, and whose is it?
-- One row per commit, lane and failed test. A failed file or job that names no test has a row with a null `test_name`.
-- A pruned commit has no rows.
--
-- status: `FAILED` or `ERROR`.
-- message: Why it failed. For a file or job, the log's last words before the error.
-- signature: A short, lasting id for its cause.
-- exception: The innermost exception's line, as written.
-- since_sha: The first stored commit of its unbroken run as a failure: a test's for any cause, and a file's or job's with
-- this signature. Null outside a branch's history.
-- last_passed_sha: The last stored commit before that on which it passed.
-- runner_name: The machine that ran the job.
-- assignee: From its signature's or its test's triage, whichever is newer, else from the owner rules.
-- state: `open`, unless triage says `in_progress`, `blocked` or `wont_fix`.
-- ticket: From triage: where the work is tracked.
-- comments: From triage.
-- triaged: 1 when a person has said something of its signature or its test.
select
    sha, lane, config, test_file, test_class, test_name, status, cuda_status, message, signature, exception, since_sha,
    last_passed_sha, job_id, runner_name, assignee, state, ticket, comments, triaged
from _failed_tests
union all
select * from _failed_others
