-- A chunk's outcomes no longer depend on how its file was sliced, or on which tests flaked. docs/storage.md explains
-- these tables. ingest/store/repacking.py fills them from format 2's chunks, and then drops those.
alter table _chunks rename to _format_2_chunks;
insert into _to_restate values ('format 2 results');

-- An outcome for each slot of a block. Stored once.
create table _usuals (
    id integer primary key,
    numbers_id integer not null,    -- a list: each slot's place in `outcomes`
    outcomes text not null,         -- JSON: the ids of its distinct outcomes
    unique (numbers_id, outcomes)
);

-- A cache: the usual outcomes that the last such job had. `series` is a checksum of its lane, family, config and variant.
create table _last_usuals (block_id integer, series integer, usual_id integer not null, primary key (block_id, series)) without rowid;

-- One report's results for one block. queries/staging/durations.py explains `high` and `low`.
create table _chunks (
    id integer primary key autoincrement,
    execution_id integer not null,
    block_id integer not null,
    slots_id integer not null,      -- a list: each result's slot
    usual_id integer not null,
    exceptions text,                -- JSON: by slot, the id of each outcome that is not the usual one
    high text,
    low text not null
);
insert into sqlite_sequence select '_chunks', seq from sqlite_sequence where name = '_format_2_chunks';

-- A tail such as -579988b2363e07fb.xml may now be stored as the bytes that its digits spell.
alter table _reports add column tail_text as (iif(typeof(tail) = 'blob', '-' || lower(hex(tail)) || '.xml', tail));

-- The view `_outcomes` reads these.
create table _stored_outcomes (
    id integer primary key,
    digest blob,        -- null for a message with an address, which never recurs
    status text not null,
    failed_first integer not null,
    spelling integer not null,
    signature text,     -- of a failure, as is `cause`. They come first, so that reading them skips no traceback
    cause text,
    stem_id integer,    -- such a message up to its address. `message` is then the rest
    message text,
    detail text
);
insert into _stored_outcomes select id, digest, status, failed_first, spelling, null, null, null, message, detail from _outcomes;
drop table _outcomes;
create unique index _outcomes_digest on _stored_outcomes (digest) where digest is not null;
-- The failures that an earlier release stored, until ingest/store/restating.py has signed them.
create index _outcomes_to_sign on _stored_outcomes (id) where signature is null and status in ('FAILED', 'ERROR');
