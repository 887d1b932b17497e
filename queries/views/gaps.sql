-- Which tests pass on CUDA but are skipped or missing here, why, and since when?
-- One row per commit, lane and gap.
--
-- status: `SKIPPED` or `MISSED`.
-- skip_reason: From triage, else from the skip rules.
-- assignee: From triage, else from the owner rules.
-- comments: From triage.
-- since_sha: The first stored commit of its unbroken run as a gap. Null outside a branch's history.
-- last_passed_sha: The last stored commit before that on which it passed.
-- compare_url: What landed between those two commits.
-- rule: The skip rule that gave the reason.
-- triaged: 1 when a person has said something of it.
-- issue_url: The issue that its message cites.
-- template: Its name without the generated device, operator and dtype.
-- operator: The operator in its name.
-- dtype: The dtype in its name.
-- cuda_seconds: How long it took on CUDA.
-- state: `open`, unless triage says `in_progress`, `blocked` or `wont_fix`.
-- ticket: From triage: where the work is tracked.
-- review_by: From triage: the date by which to look at it again.
-- overdue: 1 when `review_by` is before today, in UTC.
-- owner_rule: The owner rule that gave the assignee.
-- since_at_least: 1 when nothing stored shows that it was not a gap before `since_sha`, so it may be older. Null outside a
-- history.
-- site: The line of the source that makes the gap, as `path:line`, once `parity blame` has found it.
-- site_url: A permalink to that line.
-- term: The term of a logged `-k` or `--deselect` that left it out.
{% macro said(field) -%}
case when instr(entered.value, '{{ field }}') or entered.value = '*' then {{ triage_value('n', field) }} end
{%- endmacro %}
{% macro by_owner_rule(column) -%}
case when g.owners_id is not null and g.own_assignee is null then (
        select o.{{ column }} from _owners o
        where o.id = g.owners_id and o.reason in ('', coalesce(g.own_reason, g.reason))
        order by o.reason desc
    ) end
{%- endmacro %}
select
    sha,
    lane,
    config,
    test_file,
    test_class,
    test_name,
    status,
    message,
    coalesce(own_reason, reason) as skip_reason,
    cast(coalesce({{ by_owner_rule('assignee') }}, own_assignee) as text) as assignee,
    comments,
    since_sha,
    last_passed_sha,
    compare_url,
    case when own_reason is null then rule end as rule,
    cast(coalesce(own_reason, own_assignee, comments, own_state, ticket, review_by) is not null as integer) as triaged,
    issue_url,
    cause,
    mask as masked_message,
    template,
    operator,
    dtype,
    cuda_seconds,
    coalesce(own_state, 'open') as state,
    cast(ticket as text) as ticket,
    review_by,
    cast(coalesce(review_by < date('now'), 0) as integer) as overdue,
    {{ by_owner_rule('rule') }} as owner_rule,
    cast(since_at_least as integer) as since_at_least,
    {{ of_site('site', 'g') }} as site,
    {{ of_site('url', 'g') }} as site_url,
    term
from (
    select
        n.*,
        {{ said('skip_reason') }} as own_reason,
        {{ said('assignee') }} as own_assignee,
        {{ said('comments') }} as comments,
        {{ said('state') }} as own_state,
        {{ said('ticket') }} as ticket,
        {{ said('review_by') }} as review_by
    from _named_gaps n
    -- The fields that have entries, or * if a former name may have any. Joined, so that one look-up rules out the others.
    cross join json_each(json_array(case when n.test_name in (select test_name from _former_names) then '*' else (
        select group_concat(field) from _triage e
        where (e.test_file, e.test_class, e.test_name) = (n.test_file, n.test_class, n.test_name)
    ) end)) entered
) g
