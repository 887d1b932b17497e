alter table _jobs add column runner_name text;
-- Earlier releases listed a run's jobs without keeping their machines, so the next ingest of it lists them again.
alter table _runs add column runners_listed integer not null default 0;

-- JSON: what the log said before each file failed, and under "", before the job did.
alter table _executions add column last_words text;

-- What is red and has no failed verdict: a job, a file, or a test that a log shows dying.
create table _other_failures (
    side_id integer not null,
    execution_id integer not null,
    test_file text,
    test_class text,
    test_name text,
    status text not null,
    message text not null,
    signature text not null,
    cause text not null
);
create index _other_failures_side on _other_failures (side_id, test_file);
