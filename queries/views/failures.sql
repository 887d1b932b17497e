-- What failed, for what cause, since when, and whose is it?
-- One row per commit, lane and failed test. A failed file or job that names no test has a row with a null `test_name`.
-- A pruned commit has no rows.
--
-- status: `FAILED` or `ERROR`.
-- message: Why it failed. For a file or job, the log's last words before the error.
-- signature: A short, lasting id for its cause.
-- exception: The innermost exception's line, as written.
-- since_sha: The first stored commit of its unbroken run as a failure: a test's for any cause, and a file's or job's with
-- this signature. Null outside a branch's history.
-- last_passed_sha: The last stored commit before that on which it passed.
-- runner_name: The machine that ran the job.
-- assignee: From its signature's or its test's triage, whichever is newer, else from the owner rules.
-- state: `open`, unless triage says `in_progress`, `blocked` or `wont_fix`.
-- ticket: From triage: where the work is tracked.
-- comments: From triage.
-- triaged: 1 when a person has said something of its signature or its test.
{% macro has_it(side_id) -%}
exists (select 1 from _other_failures where side_id = {{ side_id }} and signature = u.signature and test_file is u.test_file)
{%- endmacro %}
{# Whether triage may have an entry for a failure. Joined, so that it is worked out once for all fields. #}
{% macro join_entered(test, signature) -%}
cross join _either entered on entered.is_b = (
    exists (select 1 from _triage e where (e.test_file, e.test_class, e.test_name) = ({{ test|join(', ') }}))
    or ifnull({{ signature }}, '') in (select test_name from _triage where (test_file, test_class) = ('', 'signature'))
    or {{ test[2] }} in (select test_name from _former_names)
)
{%- endmacro %}
{% macro owned(test, config, signature, message) -%}
{% set file, class, name = test %}
{%- macro said(field) %}case when entered.is_b then {{ failure_triage_value(test, config, signature, field) }} end{% endmacro -%}
cast(coalesce({{ said("'assignee'") }}, (
        select w.assignee from _failure_owners w
        where (w.test_name, w.test_class, w.test_file, w.message)
            = ({{ name }}, {{ class }}, coalesce({{ file }}, ''), coalesce({{ message }}, ''))
    )) as text) as assignee,
    cast(coalesce({{ said("'state'") }}, 'open') as text) as state,
    cast({{ said("'ticket'") }} as text) as ticket,
    cast({{ said("'comments'") }} as text) as comments,
    cast(case when entered.is_b then exists (
        select 1 from json_each('["ticket", "assignee", "state", "comments", "skip_reason", "review_by"]') any_field
        where {{ failure_triage_value(test, config, signature, 'any_field.value') }} is not null
    ) else 0 end as integer) as triaged
{%- endmacro %}
{% set named, unnamed = ('f.test_file', 'f.test_class', 'f.test_name'), ('u.test_file', "''", "''") -%}
select f.*, {{ owned(named, 'f.config', 'f.signature', 'f.message') }}
from _failed_tests f
{{ join_entered(named, 'f.signature') }}

union all

-- Only if both halves have the same types does SQLite pass over the columns that a query does not ask for.
select
    u.sha, u.lane, u.config, u.test_file, cast(null as text), cast(null as text), u.status, cast(null as text),
    u.message, u.signature, u.cause, bad.sha, good.sha, u.job_id,
    (select runner_name from _jobs where id = u.job_id),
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
