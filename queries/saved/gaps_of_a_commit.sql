-- Which gaps does a commit have?
-- Every parameter but `sha` is optional. `test_file` is a glob. `untriaged` = 1 keeps the gaps that no person has touched.
select *
from gaps
where sha = :sha
    and (:lane = '' or lane = :lane)
    and (:config = '' or config = :config)
    and (:test_file = '' or test_file = :test_file or test_file glob :test_file)
    and (:reason = '' or skip_reason = :reason collate nocase)
    and (:assignee = '' or assignee = :assignee collate nocase)
    and (:untriaged in ('', '0') or not triaged)
order by lane, config, test_file, test_class, test_name
