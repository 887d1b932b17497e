-- Every test of a side beside any other side's. `where verdicts_differ` passes over whole blocks of equal tests.
select
    x.sha_a as sha,
    x.lane_a as lane,
    x.sha_b as base_sha,
    x.lane_b as base_lane,
    x.config,
    x.test_file,
    x.test_class,
    x.test_name,
    p.status_a as status,
    p.status_b as base_status,
    cast(p.is_gap as integer) as is_gap,
    cast(p.may_be_gap as integer) as may_be_gap,
    cast(x.ran_a as integer) as ran,
    cast(x.ran_b as integer) as base_ran,
    x.excluded,
    x.subset,
    x.codes_a is not x.codes_b as blocks_differ,
    x.codes_a is not x.codes_b and x.codes_differ as verdicts_differ
from (
    select
        c.*,
        own.subset,
        own.four_gpu,
        -- As in a diff, nothing can be said of a difference that the other side's 4-GPU job may explain.
        c.four_gpus_on_one_side and c.side_b is not c.cuda_a and c.status_a != c.status_b as uncertain
    from _compared c
    cross join _sides own on own.id = c.side_a
    where c.side_a != c.side_b
) x
cross join _status_pairs p
    on p.status_a = iif(x.uncertain and not x.four_gpu, 'UNKNOWN', x.status_a)
    and p.status_b = iif(x.uncertain and x.four_gpu, 'UNKNOWN', x.status_b)
