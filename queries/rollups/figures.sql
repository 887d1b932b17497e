-- A lane's figures beside its base, pooled over `configs`. `counts` has the tests of each config and pair of statuses.
{% set gaps = 'skipped_gaps + missed_gaps' %}
{% set chosen = 'config in (select value from json_each(:configs))' %}
with counts as (
    select
        {%- for column in ('config', 'status', 'base_status', 'ran', 'base_ran', 'subset', 'excluded', 'tests') %}
        json_extract(value, '$.{{ column }}') as {{ column }}{{ '' if loop.last else ',' }}
        {%- endfor %}
    from json_each(:counts)
),

totals as (
    select
        {{ summary_counts() }},
        coalesce(sum(tests * ({{ is_gap('status', 'base_status') }} and status = 'MISSED' and config in (
            select config from configs where sha = :sha and lane = :lane and not has_logs
        ))), 0) as unchecked
    from counts
    where not excluded
),

shares as (
    select
        *,
        {{ disagree_pct(gaps, 'base_total', 'lane_tests') }} as disagree_pct,
        {{ disagree_min_pct(gaps, 'base_total', 'possible_tests', 'lane_tests') }} as disagree_min_pct,
        {{ disagree_max_pct(gaps, 'base_total', 'possible_gaps', 'possible_both', 'lane_tests') }} as disagree_max_pct
    from totals
)

select
    base_total, base_passed, passed, skipped_gaps, missed_gaps, unknown, lane_tests, unchecked,
    disagree_pct, disagree_min_pct, disagree_max_pct,
    {{ gaps }} as gaps,
    {{ agree_pct('disagree_pct') }} as agree_pct,
    {{ agree_pct('disagree_max_pct') }} as agree_min_pct,
    {{ agree_pct('disagree_min_pct') }} as agree_max_pct,
    {{ passed_pct('passed - passed_unmatched', 'base_passed') }} as passed_pct_of_base,
    (select coalesce(sum(tests), 0) from counts where excluded) as excluded,
    (
        select iif(count(actionable_gaps) = json_array_length(:configs), sum(actionable_gaps), null)
        from parity_summary
        where sha = :sha and lane = :lane and {{ chosen }}
            and (:base_sha, :base_lane) = ({{ cuda_sha(':sha') }}, 'cuda') and shares.disagree_pct is not null
    ) as actionable_gaps,
    not exists (select 1 from configs where sha = :sha and lane = :lane and {{ chosen }} and not sound)
        and not exists (select 1 from configs where sha = :base_sha and lane = :base_lane and {{ chosen }} and not sound)
        as sound
from shares
