-- Which commits are stored?
-- One row per commit or imported label. `position` orders a branch's history. `complete` is 0 when evidence was lost,
-- or while an ingest of the commit is unfinished.
select
    c.sha,
    c.kind,
    c.branch,
    c.pr,
    c.parent_sha,
    c.committed_at,
    c.title,
    cast(c.ingested_at is not null and coalesce((select min(complete) from _lanes l where l.sha = c.sha and l.vendor != 'other'), 0) as integer)
        as complete,
    c.pruned,
    c.base_sha,
    c.position,
    c.ingested_at
from _commits c
