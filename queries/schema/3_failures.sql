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
    primary key (branch, lane, config, block_id, slot, position)
) without rowid;
create index _failure_changes_position on _failure_changes (branch, lane, config, position);
