-- Which skipped tests could be enabled today?
-- Those that passed every run of a trial (`parity unskip --run`) on this lane's hardware, or of its rerun_disabled_tests jobs,
-- or that pass on another ROCm lane.
-- Each source gives its newest evidence in the 500 commits up to this one. A pass from before the skip
-- was added is no evidence, and nor is a pass on a lane that the skip is not meant for.
--
-- passes_on: Where it passed.
-- fails_on: Where it failed: other lanes, or this one just before it was skipped.
-- evidence: The passes, with their commits.
-- site: The line that skips it, after `parity blame`.
-- site_url: That line's permalink.
with recent as materialized (
    select r.sha, coalesce(r.position, 0) as position
    from commits c
    cross join commits r on r.sha in (
        select c.sha
        union all
        select * from (
            select sha from commits where branch = c.branch and position < c.position and not pruned order by position desc limit 499
        )
    )
    where c.sha = :sha and not c.pruned
),

evidence as materialized (
    {% for source in (evidence_of_lanes, evidence_of_reruns, evidence_of_trials) %}
    select * from ({{ source() }})
    where :lane in ('', lane) and {{ in_configs('config') }}
        and lane || ' ' || config in (select lane || ' ' || config from _rocm_configs where sha = :sha)
    {{ 'union all' if not loop.last }}
    {% endfor %}
),

own_gaps as materialized (
    select
        g.lane, g.config, g.test_file, g.test_class, g.test_name, g.skip_reason, g.assignee, g.issue_url, g.site, g.site_url,
        {{ of_site('text', 'g') }} as site_text,
        {{ of_site('condition', 'g') }} as condition,
        coalesce((select position from commits where sha = g.since_sha), 0) as skipped_from
    from gaps g
    where g.sha = :sha and g.lane || ' ' || g.config in (select lane || ' ' || config from evidence)
),

passing as materialized (
    select *, {{ of_test('message', ':sha', 'e.lane', 'e') }} as message
    from (select distinct lane, config, test_file, test_class, test_name from evidence where status = 'PASSED') e
),

skips as materialized (
    select
        e.*, g.skip_reason, g.assignee, g.issue_url, g.site, g.site_url, g.skipped_from,
        coalesce(g.condition, 'unknown') as condition,
        g.lane is not null as is_gap,
        lower(coalesce(e.message, '') || ' ' || coalesce(g.site_text, '')) as said,
        (
            select {{ of_test('status', 'c.sha', 'e.lane', 'e') }} in ('FAILED', 'ERROR')
            from commits c
            where c.branch = (select branch from commits where sha = :sha) and {{ of_test('status', 'c.sha', 'e.lane', 'e') }} != 'UNKNOWN'
                and c.position < g.skipped_from and c.position >= (select min(position) from recent)
            order by c.position desc
        ) as failed_before
    from passing e
    left join own_gaps g on g.lane = e.lane and {{ same_test('g', 'e') }}
    where g.lane is not null or {{ of_test('status', ':sha', 'e.lane', 'e') }} = 'SKIPPED'
),

candidates as materialized (
    select
        lane, config, test_file, test_class, test_name, message, is_gap, skip_reason, assignee, issue_url, site, site_url,
        sum(status = 'PASSED') as sources,
        group_concat(iif(status = 'PASSED', source, null), ', ') as passes_on,
        nullif(trim(
            coalesce(group_concat(iif(status != 'PASSED', source, null), ', '), '')
                || iif(failed_before and max(runs) is null, ', ' || lane || ' before the skip', ''),
            ', '
        ), '') as fails_on,
        group_concat(
            iif(status = 'PASSED', source || coalesce(' (' || runs || ' of ' || runs || ')', '') || ' at ' || name, null), ', '
        ) as evidence
    from (
        select *, iif(length(source_sha) = 40, substr(source_sha, 1, 9), source_sha) as name
        from evidence e
        join skips using (lane, config, test_file, test_class, test_name)
        where status in ('PASSED', 'FAILED', 'ERROR') and case
                when source_sha = :sha then 1
                when is_gap then (select position from commits c where c.sha = e.source_sha) >= skipped_from
                -- No date is kept for a skip that is no gap, so this lane must not have run it since.
                else runs and not exists (
                    select 1 from recent r
                    where r.position >= (select position from commits c where c.sha = e.source_sha)
                        and {{ of_test('status', 'r.sha', 'e.lane', 'e') }} not in ('SKIPPED', 'MISSED', 'UNKNOWN')
                )
            end
            -- A skip for some hardware, a version or a number of GPUs is meant to let other lanes pass.
            and (runs or status != 'PASSED' or not (
                condition in ('architecture', 'version')
                or condition = 'unknown' and (
                    said glob '*gfx[0-9]*' or said glob '*mi[0-9][0-9]*' or said glob '*[^a-z]navi*' or said glob '*[cr]dna*'
                    or said glob '*rocm*arch*'
                )
                or said glob '*less*than*' or said glob '* is available but *'
                or said glob '*at least [0-9]*' or said glob '*insufficient*memory*' or {{ names_version('said') }}
            ))
        order by source
    )
    group by lane, config, test_file, test_class, test_name
    -- A failure on this very lane, or in a trial, outweighs passes elsewhere.
    having sources and not max(runs is not null and status != 'PASSED')
)

select
    lane, config, test_file, test_class, test_name, is_gap, passes_on, fails_on, evidence, message, skip_reason, assignee,
    issue_url, site, site_url
from candidates
order by fails_on is not null, is_gap desc, sources desc, lane, config, test_file, test_class, test_name
