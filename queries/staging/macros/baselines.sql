{# The commit whose CUDA a commit is compared with: its baseline, or itself. #}
{% macro cuda_sha(sha) -%}
(select coalesce(baseline_sha, sha) from commits where sha = {{ sha }})
{%- endmacro %}
