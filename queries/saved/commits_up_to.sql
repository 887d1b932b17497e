-- Which commits are searched for flaky tests and bad machines?
-- The `last` commits (default 100) up to `sha` (default: the newest on main), newest first, less the pruned ones.
-- Up to an import, those are the imports; up to a PR's commit, that PR's commits.
with {{ period() }}

select sha from recent order by age
