-- The rows of `failures` that are of a file or a job.
-- Only if its columns have the types of _failed_tests does SQLite pass over those that a query of `failures` does not ask for.
{% macro has_it(side_id) -%}
exists (select 1 from _other_failures where side_id = {{ side_id }} and signature = u.signature and test_file is u.test_file)
{%- endmacro %}
{% set unnamed = ('u.test_file', "''", "''") -%}
select
    u.sha, u.lane, u.config, u.test_file, cast(null as text) as test_class, cast(null as text) as test_name, u.status,
    cast(null as text) as cuda_status, u.message, u.signature, u.cause as exception, bad.sha as since_sha,
    good.sha as last_passed_sha, u.job_id, (select runner_name from _jobs where id = u.job_id) as runner_name,
    {{ owned(unnamed, 'u.config', 'u.signature', 'u.message') }}
from _unnamed_failures u
cross join _commits c on c.sha = u.sha and not c.pruned
{{ join_entered(unnamed, 'u.signature') }}
-- These are few, so their history is searched. Only a sound side shows that one was absent.
left join _commits good on good.sha = (
    select s.sha
    from _commits earlier cross join _sides s on (s.sha, s.lane, s.config) = (earlier.sha, u.lane, u.config)
    where earlier.branch = c.branch and earlier.position < c.position and not earlier.pruned
        and not {{ has_it('s.id') }} and {{ is_sound('s.id') }}
    order by earlier.position desc
)
left join _commits bad on bad.sha = (
    select s.sha
    from _commits later cross join _sides s on (s.sha, s.lane, s.config) = (later.sha, u.lane, u.config)
    where later.branch = c.branch and later.position between coalesce(good.position, 0) and c.position and {{ has_it('s.id') }}
    order by later.position
)
