-- Which gaps does a commit have?
-- Every parameter but `sha` is optional, and (none) finds the gaps that lack a value. `test_file` and `test_class` are
-- globs. `message` is any part of one, and `text` any part of file::class::name or the message. `site` is a path, with or
-- without :line, and `issue` a URL or a number. `untriaged` = 1 keeps the gaps that no person has touched, `overdue` = 1
-- those past their review date, and `new_since` those that this SHA surely did not have. `test` is one whole file::class::name.
select *
from gaps
where sha = :sha
    and (:lane = '' or lane = :lane)
    and {{ test_filters() }}
    and (:test = '' or trim(test_file || '::' || coalesce(nullif(test_class, '') || '::', '') || test_name) = :test)
    and (:status = '' or status = upper(:status))
    and (
        :message = '' or instr(lower(message), lower(:message))
        or coalesce(nullif(masked_message, ''), '(none)') = :message
    )
    and (:reason = '' or coalesce(skip_reason, '(none)') = :reason collate nocase)
    and (:assignee = '' or coalesce(assignee, '(none)') = :assignee collate nocase)
    and (:untriaged in ('', '0') or not triaged)
    and (:state = '' or state = lower(:state))
    and (:ticket = '' or coalesce(ticket, '(none)') = :ticket collate nocase)
    and (:overdue in ('', '0') or overdue)
    and (:rule = '' or coalesce(rule, '(none)') = :rule collate nocase)
    and (:masked_message = '' or coalesce(nullif(masked_message, ''), '(none)') = :masked_message)
    and (:cause = '' or coalesce(cause, '(none)') = lower(:cause))
    and (:template = '' or coalesce(nullif(template, ''), '(none)') = :template)
    and (:operator = '' or coalesce(nullif(operator, ''), '(none)') = :operator)
    and (:dtype = '' or coalesce(dtype, '(none)') = lower(:dtype))
    and (:since = '' or instr(coalesce(since_sha, '(none)'), lower(:since)) = 1)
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
order by lane, config, test_file, test_class, test_name
