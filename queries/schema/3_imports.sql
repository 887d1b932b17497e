-- Of an import: the commit whose CUDA its lanes are compared with, and the versions that it tested.
alter table _commits add column baseline_sha text;
alter table _commits add column torch_version text;
alter table _commits add column rocm_version text;
create index _commits_baseline on _commits (baseline_sha) where baseline_sha is not null;

-- The tests that only such a baseline has, and that are no gaps.
alter table _sides add column only_baseline integer not null default 0;

-- The imported lanes that joined main's history by `--date`. definitions/personal.sql reads it.
create table _team_imports (sha text, lane text, primary key (sha, lane)) without rowid;

insert into _team_imports
select distinct e.sha, e.lane from _executions e cross join _commits c on c.sha = e.sha
where e.job_id is null and c.kind = 'import' and c.position is not null;

create index _lanes_imported on _lanes (vendor) where vendor = 'import';

-- An all-tests CSV lists a whole run, with or without its shards.
update _executions set kind = 'csv' where job_id is null and kind is null and (name like '%.csv' or name like '%.csv.gz');

-- Which of a side's lists applies to a file. The empty name stands for every file.
create table _skip_lists (side_id integer, test_file text, list integer, primary key (side_id, test_file, list)) without rowid;

-- The terms of a list, longest first. The outcome holds the message of the tests that a term leaves out.
create table _skip_terms (
    side_id integer,
    list integer,
    place integer,
    needle text not null,
    other_needles text not null,  -- JSON: the other words of `(TestA and test_x)`
    term text not null,
    outcome_id integer not null,
    primary key (side_id, list, place)
) without rowid;
create index _skip_terms_outcome on _skip_terms (side_id, outcome_id);

-- The files that run_test.py was told to exclude, and that no job of the side ran.
create table _excluded_files (side_id integer, test_file text, primary key (side_id, test_file)) without rowid;
