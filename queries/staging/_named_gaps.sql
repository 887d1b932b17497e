-- Every stored gap, with its name, its message, what the skip rules made of it, and where its run as a gap began.
{% set term = '(select term from _skip_terms where side_id = s.id and outcome_id = g.outcome_id)' %}
{# No join, so that only a query that reads it pays. A side outside a branch's history has no start. #}
{% macro of_start(column) -%}
(
        select {{ column }} from (select *, sha as since_sha, passed_sha as last_passed_sha from _gap_starts) start
        where (branch, lane, config, block_id, slot) = (c.branch, s.lane, s.config, g.block_id, g.slot) and position <= c.position
        order by position desc
    )
{%- endmacro %}
select
    s.sha,
    s.lane,
    s.config,
    t.test_file,
    t.test_class,
    t.test_name,
    iif(g.missed, 'MISSED', 'SKIPPED') as status,
    (select message from _outcomes where id = g.outcome_id) as message,
    {{ of_start('since_sha') }} as since_sha,
    {{ of_start('at_least') }} as since_at_least,
    {{ of_start('last_passed_sha') }} as last_passed_sha,
    {{ of_start(compare_url('start')) }} as compare_url,
    case when g.missed then {{ term }} end as term,
    case when g.missed then iif({{ term }} is null, {{ of_cause('cause', 's.id', 'g') }}, 'deselected') end as cause,
    {{ of_cause('detail', 's.id', 'g', 'g.missed') }} as cause_detail,
    (
        select {{ verdict_seconds() }} from _verdicts v cross join _lists sources on sources.id = v.sources_id
        where v.side_id = s.cuda_id and v.block_id = g.block_id
    ) as cuda_seconds,
    l.reason,
    l.rule,
    l.issue_url,
    l.mask,
    l.template,
    l.operator,
    l.dtype,
    l.owners_id
from _sides s
cross join _commits c on c.sha = s.sha
cross join _gaps g on g.side_id = s.id
cross join _names t on t.block_id = g.block_id and t.slot = g.slot
cross join _gap_labels l on l.block_id = g.block_id and l.slot = g.slot and l.outcome_id = g.outcome_id
