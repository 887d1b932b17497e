-- Tests that moved. staging/_partners.sql says which those are, and ingest/store/renames.py fills the last two tables.
create table _device_suffixes (suffix text primary key) without rowid;
insert into _device_suffixes values (''), ('_cuda'), ('_cpu'), ('_xpu'), ('_mps'), ('_hpu'), ('_meta');

-- Each commit of a history at which a test has a new name. Pruning keeps them all.
create table _renames (
    branch text,
    lane text,
    config text,
    position integer,
    test integer,                   -- block_id * 256 + slot
    old_position integer not null,  -- of the commit that it was paired with
    old_test integer not null,
    primary key (branch, lane, config, position, test)
) without rowid;

-- Every earlier name of a test, over any number of moves.
create table _former_names (
    test_file text not null,
    test_class text not null,
    test_name text not null,
    old_file text not null,
    old_class text not null,
    old_name text not null,
    old_block_id integer not null,
    old_slot integer not null,
    until integer not null          -- the position at which it lost that name
);
create index _former_names_test on _former_names (test_name, test_class, test_file, until);
