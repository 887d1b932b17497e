{# Whether a column is one of :config, which is a list with commas, or blank for all. #}
{% macro in_configs(column) -%}
(:config = '' or instr(',' || :config || ',', ',' || {{ column }} || ','))
{%- endmacro %}

{# The parameters :config, :test_file, :test_class and :text. A file that runs once for each backend matches by its own name. #}
{% macro test_filters() -%}
{{ in_configs('config') }}
    and (:test_file = '' or test_file = :test_file or test_file glob :test_file or test_file glob :test_file || '_*-init-*')
    and (:test_class = '' or coalesce(nullif(test_class, ''), '(none)') = :test_class or test_class glob :test_class)
    and (
        :text = '' or instr(lower(message), lower(:text))
        or instr(lower(test_file || '::' || iif(test_class = '', '', test_class || '::') || test_name), lower(:text))
    )
{%- endmacro %}

{# The parameters that gaps and failures share: who has them, and since when. #}
{% macro owner_and_age_filters() -%}
(:assignee = '' or coalesce(assignee, '(none)') = :assignee collate nocase)
    and (:untriaged in ('', '0') or not triaged)
    and (:state = '' or state = lower(:state))
    and (:ticket = '' or coalesce(ticket, '(none)') = :ticket collate nocase)
    and (:since = '' or instr(coalesce(since_sha, '(none)'), lower(:since)) = 1)
{%- endmacro %}

{# Every filter of the `gaps` view. saved/gaps_of_a_commit.sql says how each one matches. #}
{% macro gap_filters() -%}
sha = :sha
    and (:lane = '' or lane = :lane)
    and {{ test_filters() }}
    and (:test = '' or trim(test_file || '::' || coalesce(nullif(test_class, '') || '::', '') || test_name) = :test)
    and (:status = '' or status = upper(:status))
    and (
        :message = '' or instr(lower(message), lower(:message))
        or coalesce(nullif(masked_message, ''), '(none)') = :message
    )
    and (:reason = '' or coalesce(skip_reason, '(none)') = :reason collate nocase)
    and {{ owner_and_age_filters() }}
    and (:overdue in ('', '0') or overdue)
    and (:rule = '' or coalesce(rule, '(none)') = :rule collate nocase)
    and (:masked_message = '' or coalesce(nullif(masked_message, ''), '(none)') = :masked_message)
    and (:cause = '' or coalesce(cause, '(none)') = lower(:cause))
    and (:template = '' or coalesce(nullif(template, ''), '(none)') = :template)
    and (:operator = '' or coalesce(nullif(operator, ''), '(none)') = :operator)
    and (:dtype = '' or coalesce(dtype, '(none)') = lower(:dtype))
    and (:term = '' or coalesce(term, '(none)') = :term)
    and (:site = '' or instr(coalesce(site, '(none)') || ':', :site || ':') = 1)
    and (
        :issue = '' or coalesce(issue_url, '(none)') = :issue collate nocase
        or substr(issue_url, -1 - length(ltrim(:issue, '#'))) = '/' || ltrim(:issue, '#')
    )
    and (
        :new_since = '' or (lane, config, test_file, test_class, test_name) in (
            select lane_b, config, test_file, test_class, test_name
            from gap_changes
            where sha_a = :new_since and sha_b = :sha and lane_a = lane_b and (:lane = '' or lane_a = :lane) and is_new
        )
    )
{%- endmacro %}

{# The rows `g` of gap_changes from :sha_a to :sha_b. One of :lane_a and :lane_b stands for both, and none for every lane. #}
{% macro from_gap_changes() -%}
from lanes b
cross join gap_changes g
    on (g.sha_a, g.lane_a, g.sha_b, g.lane_b) = (:sha_a, coalesce(nullif(:lane_a, ''), b.lane), b.sha, b.lane)
where b.sha = :sha_b and coalesce(nullif(:lane_b, ''), :lane_a) in ('', b.lane)
{%- endmacro %}
