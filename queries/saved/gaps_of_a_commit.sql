-- Which gaps does a commit have?
-- Every parameter but `sha` is optional, and (none) finds the gaps that lack a value. `test_file` and `test_class` are
-- globs. `message` is any part of one, and `text` any part of file::class::name or the message. `site` is a path, with or
-- without :line, and `issue` a URL or a number. `untriaged` = 1 keeps the gaps that no person has touched, `overdue` = 1
-- those past their review date, and `new_since` those that this SHA surely did not have. `test` is one whole file::class::name.
select *
from gaps
where {{ gap_filters() }}
order by lane, config, test_file, test_class, test_name
