{# The sources of evidence for saved/unskip_candidates.sql. They are no views, as SQLite would then work them out for every commit. #}

{# The commit, unless it was pruned, with the 499 before it on its branch. #}
{% macro recent_commits() -%}
select c.sha, r.sha as recent_sha, coalesce(r.position, 0) as position
from commits c
cross join commits r on r.sha in (
    select c.sha
    union all
    select * from (
        select sha from commits where branch = c.branch and position < c.position and not pruned order by position desc limit 499
    )
)
where c.sha = :sha and not c.pruned
{% endmacro %}

{# The newest of the recent commits on which a ROCm lane ran a config: both complete, and incomplete. #}
{% macro newest_rocm_runs() -%}
select r.sha, c.lane, c.config, c.complete, c.sha as run_sha, max(r.position) as position
from recent_commits r
cross join _rocm_configs c on c.sha = r.recent_sha
where c.tests and not {{ is_aside('c') }}
group by r.sha, c.lane, c.config, c.complete
{% endmacro %}

{# What each other ROCm lane last did with a test that this lane skips. Where it lost the test, its newest complete run speaks. #}
{% macro evidence_of_lanes() -%}
select
    s.sha,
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
    select sha, lane, config, run_sha, max(position), group_concat(iif(complete, run_sha, null)) as complete_sha
    from ({{ newest_rocm_runs() }})
    group by sha, lane, config
) s
cross join _rocm_configs own on own.sha = s.sha and own.config = s.config and own.lane != s.lane
    and (own.lane = :lane or not {{ is_aside('own') }})
cross join lane_diff d on (d.sha_a, d.lane_a, d.sha_b, d.lane_b, d.config) = (s.sha, own.lane, s.run_sha, s.lane, s.config)
where d.status_a = 'SKIPPED' and d.status_b != 'MISSED'
    and (d.change != 'unknown' or d.status_b = 'UNKNOWN')  -- a pass in a 4-GPU job that this lane lacks says nothing
{% endmacro %}

{# What a lane's newest rerun_disabled_tests jobs did with each test. One failure makes it FAILED. #}
{% macro evidence_of_reruns() -%}
select
    newest.sha,
    newest.lane,
    {{ verdict_config('x.config', 'x.test_file') }} as config,
    x.test_file,
    x.test_class,
    x.test_name,
    'rerun_disabled_tests' as source,
    min(x.sha) as source_sha,
    iif(min(x.status = 'PASSED'), 'PASSED', 'FAILED') as status,
    count(*) as runs
from (
    select r.sha, x.lane, x.config, x.sha as run_sha, max(r.position)
    from recent_commits r
    cross join reports x on x.sha = r.recent_sha
    where x.variant = 'rerun_disabled_tests'
    group by r.sha, x.lane, x.config
) newest
cross join results x on (x.sha, x.lane, x.config) = (newest.run_sha, newest.lane, newest.config)
where x.variant = 'rerun_disabled_tests' and x.status != 'SKIPPED'
group by newest.sha, newest.lane, 3, x.test_file, x.test_class, x.test_name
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
    r.sha,
    g.lane,
    x.config,
    x.test_file,
    x.test_class,
    x.test_name,
    'trial' as source,
    t.sha as source_sha,
    iif(x.outcome = 'passed', 'PASSED', 'FAILED') as status,
    x.runs
from recent_commits r
cross join gap_sites g on g.sha = r.recent_sha
cross join _trial_tests x on {{ same_test('x', 'g') }}
cross join _trials t on t.id = x.trial_id and (t.sha, t.path, t.line) = (g.sha, g.path, g.line)
where r.recent_sha in (select sha from _trials) and x.outcome not in ('skipped', 'not_run') and t.id = (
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
