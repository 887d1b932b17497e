{# The sources of evidence for saved/unskip_candidates.sql, over its table `recent` (sha, position).
   They are no views, as SQLite would then work them out for every commit. #}

{# What each other ROCm lane last did with a test that this lane skips. Where it lost the test, its newest complete run speaks. #}
{% macro evidence_of_lanes() -%}
select
    own.lane,
    own.config,
    d.test_file,
    d.test_class,
    d.test_name,
    s.lane as source,
    iif(d.status_b = 'UNKNOWN', s.complete_sha, s.run_sha) as source_sha,
    iif(d.status_b = 'UNKNOWN', {{ of_test('status', 's.complete_sha', 's.lane', 'd') }}, d.status_b) as status,
    null as runs
from (
    select lane, config, run_sha, max(position), group_concat(iif(complete, run_sha, null)) as complete_sha
    from (
        select c.lane, c.config, c.complete, c.sha as run_sha, max(r.position) as position
        from recent r
        cross join _rocm_configs c on c.sha = r.sha
        where c.tests and not {{ is_aside('c') }}
        group by c.lane, c.config, c.complete
    )
    group by lane, config
) s
cross join _rocm_configs own on own.sha = :sha and own.config = s.config and own.lane != s.lane
    and (own.lane = :lane or not {{ is_aside('own') }})
cross join lane_diff d on (d.sha_a, d.lane_a, d.sha_b, d.lane_b, d.config) = (:sha, own.lane, s.run_sha, s.lane, s.config)
where d.status_a = 'SKIPPED' and d.status_b != 'MISSED'
    and (d.change != 'unknown' or d.status_b = 'UNKNOWN')  -- a pass in a 4-GPU job that this lane lacks says nothing
{% endmacro %}

{# The results `x`, less the skips, of the newest rerun_disabled_tests jobs of each lane and job config that `condition` keeps. #}
{% macro from_newest_reruns(condition='true') -%}
from (
    select r.sha, x.lane, x.config, max(r.position) as position
    from recent r
    cross join reports x on x.sha = r.sha
    where x.variant = 'rerun_disabled_tests' and {{ condition }}
    group by x.lane, x.config
) newest
cross join results x on (x.sha, x.lane, x.config) = (newest.sha, newest.lane, newest.config)
where x.variant = 'rerun_disabled_tests' and x.status != 'SKIPPED'
{%- endmacro %}

{# What a lane's newest rerun_disabled_tests jobs did with each test. One failure makes it FAILED. #}
{% macro evidence_of_reruns() -%}
select
    x.lane,
    {{ verdict_config('x.config', 'x.test_file') }} as config,
    x.test_file,
    x.test_class,
    x.test_name,
    'rerun_disabled_tests' as source,
    min(x.sha) as source_sha,
    iif(min(x.status = 'PASSED'), 'PASSED', 'FAILED') as status,
    count(*) as runs
{{ from_newest_reruns() }}
group by x.lane, 2, x.test_file, x.test_class, x.test_name
{% endmacro %}

{# Whether the trial `t` ran on a lane's hardware: torch's name for the GPU holds the lane's name, or an alias of it. #}
{% macro ran_on(t, lane) -%}
({{ t }}.rocm_version is not null and {{ t }}.hardware not like '%no GPU' and exists (
    select 1 where {{ names_hardware(t, lane) }}
    union all
    select 1 from json_each((select value from _settings where name = 'rules'), '$.aliases') alias
    where alias.value = {{ lane }} and {{ names_hardware(t, 'alias.key') }}
))
{%- endmacro %}

{# An MI300X is an mi300. #}
{% macro names_hardware(t, word) -%}
instr(replace(' ' || replace(replace(lower({{ t }}.hardware), '(', ' '), ')', ' ') || ' ', '0x ', '0 '), ' ' || {{ word }} || ' ')
{%- endmacro %}

{# What the newest trial on a lane's hardware did with each test, if that was among the recent commits, and at the gap's site. #}
{% macro evidence_of_trials() -%}
select
    g.lane,
    x.config,
    x.test_file,
    x.test_class,
    x.test_name,
    'trial' as source,
    t.sha as source_sha,
    iif(x.outcome = 'passed', 'PASSED', 'FAILED') as status,
    x.runs
from recent r
cross join gap_sites g on g.sha = r.sha
cross join _trial_tests x on {{ same_test('x', 'g') }}
cross join _trials t on t.id = x.trial_id and (t.sha, t.path, t.line) = (g.sha, g.path, g.line)
where r.sha in (select sha from _trials) and x.outcome not in ('skipped', 'not_run') and t.id = (
    select max(own.id)
    from _trial_tests y
    cross join _trials own on own.id = y.trial_id
    where {{ same_test('y', 'x') }} and {{ ran_on('own', 'g.lane') }}
)
{% endmacro %}

{# Whether a text in lower case names a version: "ROCm >= 7", "in 7.14 through 10.1", `ROCM_VERSION`. #}
{% macro names_version(text) -%}
(
    {{ text }} glob '*[1-9].[0-9]*' or {{ text }} glob '*[1-9]0.[0-9]*' or ' ' || {{ text }} glob '*[^n]version*'
    or replace(replace(replace(replace(replace({{ text }}, ' ', ''), '=', ''), '<', ''), '>', ''), '-', '') glob '*rocm[0-9]*'
)
{%- endmacro %}
