-- How does a lane compare with any other commit and lane?
-- `sha` and `lane` are needed. The baseline defaults to the same commit and the same lane, so give at least one of those.
-- The tests of each config and pair of statuses. `in_total` marks those in the denominator, as `parity_summary` has it.
{% set chosen -%}
sha = :sha and lane = :lane
        and base_sha = coalesce(nullif(:base_sha, ''), :sha) and base_lane = coalesce(nullif(:base_lane, ''), :lane)
{%- endset %}
with counted as (
    select config, status, base_status, ran, base_ran, is_gap, may_be_gap, excluded, subset, count(*) as tests
    from _side_by_side
    where {{ chosen }} and blocks_differ
    group by config, status, base_status, ran, base_ran, excluded

    union all

    select config, status, status, 1, 1, is_gap, may_be_gap, excluded, subset, tests
    from _equal_blocks cross join _status_pairs on status_a = status and status_b = status
    where {{ chosen }}
)

select
    config,
    status,
    base_status,
    ran,
    base_ran,
    is_gap,
    may_be_gap,
    excluded,
    {{ in_total('config', 'base_status', 'ran', 'base_ran', 'subset') }} as in_total,
    sum(tests) as tests,
    subset
from counted
group by config, status, base_status, ran, base_ran, excluded
