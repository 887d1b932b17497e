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
create index _other_failures_signature on _other_failures (signature);

-- Each commit at which a test's failure differs from the nearest earlier commit with evidence about it. A failure that
-- lasts costs one row, and pruning keeps them all. ingest/store/failure_ages.py fills it.
create table _failure_changes (
    branch text,
    lane text,
    config text,
    block_id integer,
    slot integer,
    position integer,
    sha text not null,
    signature text,             -- null when it stopped failing
    was text,                   -- the signature before. Null when it did not fail
    before_position integer,    -- of that earlier commit, for a failure. Null when none is stored
    passed_position integer,    -- of the last pass, for a test that begins to fail
    passed_sha text,
    until integer,              -- the position of the test's next row, or else one past any commit's
    primary key (branch, lane, config, block_id, slot, position)
) without rowid;
-- A backfill looks through the rows of all later commits, so this has every column that it asks of them.
create index _failure_changes_position
on _failure_changes (branch, lane, config, position, before_position, passed_position, signature, was);
drop index _gap_starts_position;
create index _gap_starts_position on _gap_starts (branch, lane, config, position, passed_position);
-- By these, what fails on a recent commit is found without reading the failures that ended before it.
create index _failure_changes_until on _failure_changes (branch, lane, config, until, signature) where signature is not null;
create index _failure_changes_signature on _failure_changes (signature, branch, lane, until, position, before_position)
where signature is not null;

-- The assignee that the owner rules give a failure. It is for a test and a message, so all commits and lanes share it.
-- What a failed file or job lacks is ''.
create table _failure_owners (
    test_name text,
    test_class text,
    test_file text,
    message text,
    assignee text not null,
    rule text not null,
    primary key (test_name, test_class, test_file, message)
) without rowid;

-- On a red trunk the flakes are few among the failures, so they have an index of their own.
alter table _alerts add column flaky integer not null default 0;
update _alerts set flaky = 1 where (select status from _outcomes where id = outcome_id) = 'PASSED';
create index _alerts_flaky on _alerts (side_id, flaky) where flaky;
