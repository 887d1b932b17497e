-- What differs between any two commits and lanes?
-- One row per two commits and lanes, and test whose status differs. A is before and B after. Only configs that both
-- have are compared.
select
    c.sha_a,
    c.lane_a,
    c.sha_b,
    c.lane_b,
    c.config,
    c.test_file,
    c.test_class,
    c.test_name,
    iif(c.four_gpus_on_one_side and c.status_a = 'MISSED', 'UNKNOWN', c.status_a) as status_a,
    iif(c.four_gpus_on_one_side and c.status_b = 'MISSED', 'UNKNOWN', c.status_b) as status_b,
    iif(c.four_gpus_on_one_side, 'unknown', p.change) as change,
    (
        select message from _outcomes
        where id = (select outcome_id from _standings where side_id = c.side_a and block_id = c.block_id and slot = c.slot)
    ) as message_a,
    (
        select message from _outcomes
        where id = (select outcome_id from _standings where side_id = c.side_b and block_id = c.block_id and slot = c.slot)
    ) as message_b
from _compared c
cross join _status_pairs p on p.status_a = c.status_a and p.status_b = c.status_b
where c.side_a != c.side_b and c.codes_a is not c.codes_b and c.codes_differ and c.status_a != c.status_b
