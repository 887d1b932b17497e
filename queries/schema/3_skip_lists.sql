-- JSON: each list of `-k` and `--deselect` terms in its log, with the files that it was applied to.
alter table _executions add column skip_lists text;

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
