{# The commit whose CUDA a commit is compared with: its baseline, or itself. #}
{% macro cuda_sha(sha) -%}
(select coalesce(baseline_sha, sha) from commits where sha = {{ sha }})
{%- endmacro %}

{# Whether a side that has no verdict for a test still shows that it knew of it: it skipped it, or left it out on purpose. #}
{% macro is_in_source(side, class, file, test) -%}
(
            exists (select 1 from _group_skips where side_id = {{ side }}.id and class_id = {{ class }}.id)
            or exists (
                select 1 from _left_out_on_purpose
                where side_id = {{ side }}.id and block_id = {{ test }}.block_id and slot = {{ test }}.slot
            )
            or {{ is_blocklisted(side, file ~ '.module') }}
        )
{%- endmacro %}
