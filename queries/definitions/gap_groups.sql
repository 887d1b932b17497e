{# The one grouping of a commit's gaps. `keys` maps each column that names a group to its value, and lanes are never added together. #}
{% macro gap_groups(keys, condition, counts={}) -%}
select
    sha,
    lane,
    {% for name, value in keys.items() %}{{ value }} as {{ name }},
    {% endfor %}count(*) as gaps,
    {% for name, counted in counts.items() %}sum({{ counted }}) as {{ name }},
    {% endfor %}
    sum(status = 'SKIPPED') as skipped,
    sum(status = 'MISSED') as missed,
    sum(not triaged) as untriaged,
    sum(state != 'wont_fix') as actionable,
    coalesce(max(since_at_least), 0) as since_at_least,
    {{ disagree_pct(
        'sum(config in ' ~ headline_configs ~ ')', '(select cuda_total from lanes l where l.sha = :sha and l.lane = g.lane)'
    ) }} as agree_points,
    total(cuda_seconds) / 60 as gpu_minutes,
    count(distinct test_file) as files,
    min(test_file || '::' || test_name) as example
from gaps g
where {{ condition }}
group by {{ range(2, keys|length + 3)|join(', ') }}
{%- endmacro %}
