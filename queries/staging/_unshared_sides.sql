-- Two sides of one config that have no test file in common, with the loss that this is for the first. Look rows up by key.
-- A side that lost a shard, or picked its tests, has a likelier reason to share none, which its own losses give.
{% macro first_file(side) -%}
(
        select min(f.name)
        from _verdicts v
        {{ join_block('v.block_id') }}
        where v.side_id = {{ side }}.id
    )
{%- endmacro %}
select
    a.id as side_id,
    b.id as other_id,
    a.sha,
    a.lane,
    a.config,
    b.sha as other_sha,
    b.lane as other_lane,
    'no_shared_file' as cause,
    'it has no test file in common with ' || iif(a.sha = b.sha, '', substr(b.sha, 1, 12) || '@') || b.lane
        || ' (' || {{ first_file('a') }} || ' here, ' || {{ first_file('b') }} || ' there), '
        || 'most likely because pytest ran with different rootdirs' as detail,
    'Run both with the same --rootdir, and import again with --replace.' as remedy
from _sides a
cross join _sides b on b.config = a.config
where not exists (select 1 from _losses where side_id = a.id and cause in ('config_not_run', 'lost_shard', 'not_picked'))
    and {{ share_no_file('a', 'b') }}
