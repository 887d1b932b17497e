-- The tests whose status differs between two sides, with the message of each. Blocks that are equal are never opened.
-- A test that moved has one row, under its name at B.
select
    c.sha_a,
    c.lane_a,
    c.sha_b,
    c.lane_b,
    c.config,
    c.test_file,
    c.test_class,
    c.test_name,
    iif(moved.slot is null, coalesce(c.status_a, c.absent_a), {{ of_verdict('status', 'c.side_a', 'moved.block_id', 'moved.slot') }})
        as status_a,
    c.status_b,
    c.four_gpus_on_one_side and moved.slot is null as four_gpus_on_one_side,
    (select test_file from _names where block_id = moved.block_id and slot = moved.slot) as old_test_file,
    (select test_class from _names where block_id = moved.block_id and slot = moved.slot) as old_test_class,
    moved.name as old_test_name,
    (select message from _outcomes where id = {{ on_side('outcome_id', 'c.side_a', 'c', 'moved') }}) as message_a,
    (select message from _outcomes where id = {{ on_side('outcome_id', 'c.side_b', 'c') }}) as message_b,
    {% for side in 'ab' %}
    case when not c.ran_{{ side }} and exists (select 1 from _skip_lists where side_id = c.side_{{ side }}) then (
        select o.message from _left_out_on_purpose l cross join _outcomes o on o.id = l.outcome_id
        where l.side_id = c.side_{{ side }} and l.block_id = c.block_id and l.slot = c.slot
    ) end as deselected_{{ side }}{{ ',' if not loop.last }}
    {% endfor %}
from _compared c
{{ join_partner(
    'moved', 'iif(c.ran_a, c.side_a, c.side_b)', 'iif(c.ran_a, c.side_b, c.side_a)', 'c.block_id', 'c.slot', 'c.ran_a != c.ran_b'
) }}
where c.side_a != c.side_b and c.codes_a is not c.codes_b and c.codes_differ
    and iif(moved.slot is null, coalesce(c.status_a, c.absent_a) != c.status_b, c.ran_b)
