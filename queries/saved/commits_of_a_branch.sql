-- Which commits does a branch have?
-- Newest first. With no `branch`, the PRs and imports, which are in no history. The columns are those of the `commits` view.
select sha, kind, branch, pr, committed_at, title, complete, pruned, ingested_at
from commits c
where branch is nullif(:branch, '')
order by position desc, coalesce(c.committed_at, c.ingested_at) desc
