-- Fixed statistics for the query planner, as for a year of history, so that plans do not change as a database grows.
analyze sqlite_master;
delete from sqlite_stat1;
insert into sqlite_stat1 values
    ('_sides', 'sqlite_autoindex__sides_1', '20000 10 3 1'),
    ('_lanes', '_lanes', '6000 3 1'),
    ('_lanes', '_lanes_lane', '6000 2000'),
    ('_verdicts', '_verdicts', '40000000 2000 1'),
    ('_alerts', '_alerts', '20000000 1000 16 1'),
    ('_tests', '_tests', '500000 60 1'),
    ('_parts', null, '16'),
    ('_blocks', '_blocks_class', '8000 2'),
    ('_classes', 'sqlite_autoindex__classes_1', '6000 5 1'),
    ('_files', 'sqlite_autoindex__files_1', '1200 1'),
    ('_lists', '_lists_checksum', '400000 1'),
    ('_stored_outcomes', null, '100000'),
    ('_stored_outcomes', '_outcomes_digest', '100000 1');
analyze sqlite_master
