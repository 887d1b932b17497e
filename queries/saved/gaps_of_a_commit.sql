-- Which gaps does a commit have?
-- Every parameter but `sha` is optional. `test_file` is a glob, and `message` any part of one. A `reason` or `assignee`
-- of (none) finds the gaps without one. `untriaged` = 1 keeps those that no person has touched.
select *
from gaps
where sha = :sha
    and (:lane = '' or lane = :lane)
    and (:config = '' or instr(',' || :config || ',', ',' || config || ','))
    and (:test_file = '' or test_file = :test_file or test_file glob :test_file)
    and (:status = '' or status = upper(:status))
    and (:message = '' or instr(lower(message), lower(:message)) or masked_message = :message)
    and (:reason = '' or coalesce(skip_reason, '(none)') = :reason collate nocase)
    and (:assignee = '' or coalesce(assignee, '(none)') = :assignee collate nocase)
    and (:untriaged in ('', '0') or not triaged)
order by lane, config, test_file, test_class, test_name
