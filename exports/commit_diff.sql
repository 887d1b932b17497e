-- SQLite's `commit_diff`, for ClickHouse. tests/test_copies.py holds the two to the same rows.
-- It groups where SQLite joins, since ClickHouse then applies a filter on sha_a and sha_b before reading anything.
select
    sha_a,
    sha_b,
    lane,
    config,
    test_file,
    test_class,
    test_name,
    if(four_gpus_on_one_side and a = 'MISSED', 'UNKNOWN', a) as status_a,
    if(four_gpus_on_one_side and b = 'MISSED', 'UNKNOWN', b) as status_b,
    multiIf(
        four_gpus_on_one_side or a = 'UNKNOWN' or b = 'UNKNOWN', 'unknown',
        b = 'MISSED', 'removed',
        b in ('FAILED', 'ERROR') and a not in ('FAILED', 'ERROR'), 'regressed',
        a = 'MISSED', 'added',
        b = 'SKIPPED', 'newly_skipped',
        a in ('FAILED', 'ERROR') and b = 'PASSED', 'fixed',
        a = 'SKIPPED' and b = 'PASSED', 'unskipped',
        'changed'
    ) as change,
    message_a,
    message_b
from (
    -- One row for each test that differs. '' is a status with no row.
    select
        sha_a, sha_b, lane, config, test_file, test_class,
        test.1 as test_name,
        multiIf(test.2 != '', test.2, test.4 and not class_ran_a, 'UNKNOWN', test.5) as a,
        multiIf(test.3 != '', test.3, test.4 and not class_ran_b, 'UNKNOWN', test.5) as b,
        test.6 as four_gpus_on_one_side,
        test.7 as message_a,
        test.8 as message_b
    from (
        -- One row for each class, since a run that picks its tests is judged by class.
        select
            sha_a, sha_b, lane, config, test_file, test_class,
            max(verdict_a != '') as class_ran_a,
            max(verdict_b != '') as class_ran_b,
            groupArrayIf(
                (test_name, verdict_a, verdict_b, absent_picks, absent_status, only_four, said_a, said_b),
                verdict_a != verdict_b
            ) as tests
        from (
            -- One row for each test. The `absent_` columns matter only when one side has no verdict.
            select
                sha_a, sha_b, lane, config, test_file, test_class, test_name,
                maxIf(status, is_a) as verdict_a,
                maxIf(status, not is_a) as verdict_b,
                max(other_picks) as absent_picks,
                max(other_status) as absent_status,
                max(other_lacks_four) as only_four,
                maxIf(message, is_a) as said_a,
                maxIf(message, not is_a) as said_b
            from (
                select v.sha as sha_a, other.sha as sha_b, 1 as is_a, {beside_the_other_side}
                union all
                select other.sha as sha_a, v.sha as sha_b, 0 as is_a, {beside_the_other_side}
            )
            where sha_a != sha_b
            group by sha_a, sha_b, lane, config, test_file, test_class, test_name
        )
        group by sha_a, sha_b, lane, config, test_file, test_class
    )
    array join tests as test
)
where a != b and a != '' and b != ''
