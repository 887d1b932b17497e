{#
Counts for each lane, config and flaky test, over the commits of the table `recent` (sha, age, is_newer).
`where` filters the sides, called s. `top` keeps that many tests of each lane by their flakes and relapses, and any that tie.

A test's runs are counted from its block's distinct lists of statuses, which are few however many commits there are.
#}
{% macro flake_counts(where, top) -%}
with recursive sides as materialized (
        select
            s.id, s.sha, s.lane, s.config, s.failed, r.age, r.is_newer,
            min(s.id) over (partition by s.lane, s.config) as series,
            lead(s.id) over (partition by s.lane, s.config order by r.age) as previous_id
        from recent r
        cross join _sides s on s.sha = r.sha
        where {{ where }}
    ),
    -- Walks back from each failure to the last commit on which the test passed or failed. A block whose statuses are
    -- those of the commit before starts no run of failures, so steady failures cost next to nothing.
    walked (lane, series, block_id, slot, side_id, status) as (
        select s.lane, s.series, a.block_id, a.slot, s.previous_id, was.status
        from sides s
        cross join {{ red_blocks('s') }} red
        cross join _verdicts v on v.side_id = s.id and v.block_id = red.value
        left join _verdicts previous on previous.side_id = s.previous_id and previous.block_id = v.block_id
        left join _lists l on l.id = previous.list_id
        cross join _alerts a on a.side_id = s.id and a.block_id = v.block_id and not a.flaky
        left join _codes was on was.code = substr(l.codes, a.slot + 1, 1)
        where v.list_id is not previous.list_id and coalesce(was.status, '') not in ('FAILED', 'ERROR')
        union all
        select w.lane, w.series, w.block_id, w.slot, s.previous_id, {{ of_verdict('status', 's.previous_id', 'w.block_id', 'w.slot') }}
        from walked w
        cross join sides s on s.id = w.side_id
        where coalesce(w.status, '') not in ('PASSED', 'FAILED', 'ERROR')
    ),
    -- Sorting every flake is most of the work, so this sorts few columns. The rest are read for the kept tests alone.
    -- Each run of failures but the first is a relapse: those rows have no age.
    flaked as materialized (
        select
            lane, block_id, slot, series, count(age) as flakes, sum(is_newer) as newer_flakes, min(age) as age,
            max(count(*) - count(age) - 1, 0) as relapses, count(*) - (count(*) > count(age)) as score
        from (
            select s.lane, s.series, a.block_id, a.slot, s.age, s.is_newer
            from sides s
            cross join _alerts a indexed by _alerts_flaky on a.side_id = s.id and a.flaky
            union all
            select lane, series, block_id, slot, null, 0 from walked where status = 'PASSED' or side_id is null
        )
        group by block_id, slot, series
        having score
    ),
    fewest as materialized (
        select lane, min(score) as score
        from (
            select lane, score, sum(count(*)) over (partition by lane order by score desc) - count(*) as ahead
            from flaked group by lane, score
        )
        where ahead < {{ top }}
        group by lane
    ),
    kept as materialized (
        select f.* from flaked f cross join fewest on fewest.lane = f.lane and f.score >= fewest.score
    ),
    lists as materialized (
        select b.series, b.block_id, v.list_id, count(*) as runs, sum(s.is_newer) as newer_runs
        from sides s
        cross join (select distinct series, block_id from kept) b on b.series = s.series
        cross join _verdicts v on v.side_id = s.id and v.block_id = b.block_id
        group by b.series, b.block_id, v.list_id
    ),
    counted as (
        select f.*, sum(x.runs) as runs, sum(x.newer_runs) as newer_runs, sum(x.runs * (code.status != 'PASSED')) as failures
        from kept f
        cross join lists x on x.series = f.series and x.block_id = f.block_id
        cross join _lists l on l.id = x.list_id
        cross join _codes code on code.code = substr(l.codes, f.slot + 1, 1)
        where code.status in ('PASSED', 'FAILED', 'ERROR')
        group by f.series, f.block_id, f.slot
    )
    select
        c.lane, newest.config, n.test_file, n.test_class, n.test_name,
        c.flakes, c.relapses, c.newer_flakes, c.failures, c.runs, c.newer_runs, newest.sha,
        (select message from _outcomes where id = a.outcome_id) as message,
        (select job_id from _executions where id = a.execution_id) as job_id
    from counted c
    -- The newest flake, else the newest failure.
    cross join sides newest on newest.series = c.series and newest.age = coalesce(c.age, (
        select min(s.age) from sides s cross join _alerts a on (a.side_id, a.block_id, a.slot) = (s.id, c.block_id, c.slot)
        where s.series = c.series
    ))
    cross join _alerts a on (a.side_id, a.block_id, a.slot) = (newest.id, c.block_id, c.slot)
    cross join _names n on n.block_id = c.block_id and n.slot = c.slot
{%- endmacro %}
