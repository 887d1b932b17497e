{# Defines the table `recent` (sha, age, is_newer): the :last commits up to :sha. saved/commits_up_to.sql says which. #}
{% macro period() -%}
here as materialized (
    select
        sha, kind, branch, pr, position,
        coalesce(committed_at, ingested_at) as stored_at,
        max(0, cast(coalesce(nullif(:last, ''), 100) as integer) - 1) as earlier
    from commits
    where sha = coalesce(
        nullif(:sha, ''),
        (select sha from commits where branch = 'main' and position order by position desc),
        (select sha from commits order by coalesce(committed_at, ingested_at) desc)
    )
),

recent as materialized (
    select
        sha,
        row_number() over (order by place desc, sha = (select sha from here) desc, sha desc) as age,
        ntile(2) over (order by place desc, sha = (select sha from here) desc, sha desc) = 1 as is_newer
    from (
        select sha, coalesce(position, stored_at) as place from here
        union all
        select * from (
            select sha, position from commits
            where branch = (select branch from here) and position < (select position from here) and not pruned
            order by position desc limit coalesce((select earlier from here), 0)
        )
        union all
        select * from (
            select c.sha, coalesce(c.committed_at, c.ingested_at) as place
            from here cross join commits c
            where here.position is null and c.branch is null and c.kind = here.kind and c.pr is here.pr
                and c.sha != here.sha and place <= here.stored_at and not c.pruned
            order by place desc, c.sha desc limit coalesce((select earlier from here), 0)
        )
    )
)
{%- endmacro %}
