-- The tests whose status differs between two sides, with the message of each. Blocks that are equal are never opened.
select
    c.sha_a,
    c.lane_a,
    c.sha_b,
    c.lane_b,
    c.config,
    c.test_file,
    c.test_class,
    c.test_name,
    coalesce(c.status_a, c.absent_a) as status_a,
    c.status_b,
    c.four_gpus_on_one_side,
    (
        select message from _outcomes
        where id = (select outcome_id from _test_statuses where side_id = c.side_a and block_id = c.block_id and slot = c.slot)
    ) as message_a,
    (
        select message from _outcomes
        where id = (select outcome_id from _test_statuses where side_id = c.side_b and block_id = c.block_id and slot = c.slot)
    ) as message_b
from _compared c
where c.side_a != c.side_b and c.codes_a is not c.codes_b and c.codes_differ and coalesce(c.status_a, c.absent_a) != c.status_b
