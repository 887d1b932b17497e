-- How many gaps share a file, a reason, an assignee or a site?
-- One row per lane and group, largest first. `by` lists columns of `gaps` with commas between, and the others are null.
-- By site, the gaps that have none are grouped by message. `counts_only` = 1 is quicker, and leaves `gpu_minutes`, `files`,
-- `example` and, unless `by` has since_sha, `since_at_least` at 0 or null. The other parameters are those of gaps_of_a_commit.
--
-- unnamed: By term, how many of its gaps the term hides without naming them.
-- skipped: How many of its gaps are SKIPPED.
-- missed: How many are MISSED.
-- untriaged: How many no person has said anything about.
-- actionable: How many are not wont_fix.
-- since_at_least: 1 when one of them may be older than its `since_sha`.
-- agree_points: What closing them adds to the lane's headline.
-- gpu_minutes: The time that they take on CUDA.
-- files: How many test files they are in.
-- example: One of them.
{% macro asked(column) %}instr(',' || :by || ',', ',{{ column }},'){% endmacro %}
{% set in_full = ":counts_only in ('', '0')" %}
{% set keys = {'masked_message': 'iif(' ~ asked('masked_message') ~ ' or (' ~ asked('site') ~ ' and site is null), masked_message, null)'} %}
{% for column in (
    'config', 'test_file', 'test_class', 'status', 'skip_reason', 'rule', 'assignee', 'state', 'ticket', 'cause', 'template',
    'operator', 'dtype', 'since_sha', 'site', 'issue_url', 'term'
) %}{% set _ = keys.update({column: 'iif(' ~ asked(column) ~ ', ' ~ column ~ ', null)'}) %}{% endfor -%}
{{ gap_groups(keys, gap_filters(), {
    'unnamed': 'sum(case when ' ~ asked('term') ~ ' and term is not null then not ' ~ named_by_term() ~ ' else 0 end)',
    'skipped': "sum(status = 'SKIPPED')",
    'missed': "sum(status = 'MISSED')",
    'untriaged': 'sum(not triaged)',
    'actionable': "sum(state != 'wont_fix')",
    'since_at_least': 'coalesce(max(case when ' ~ in_full ~ ' or ' ~ asked('since_sha') ~ ' then since_at_least end), 0)',
}, in_full) }}
order by lane, gaps desc
