-- Which commits are stored?
-- One row per commit or imported label.
--
-- kind: `branch`, `pr` or `import`.
-- pr: The pull request's number.
-- parent_sha: Its first parent.
-- title: The first line of its message.
-- complete: 0 when evidence was lost, or while an ingest of the commit is unfinished.
-- pruned: 1 when only its summaries are left.
-- base_sha: Where a pull request left its base branch.
-- ingested_at: When its last ingest ended. Null while one is under way, or after one was cut short.
-- baseline_sha: Of an import, the commit whose CUDA it is compared with. Null when that is its own.
-- torch_version: Of the torch that an import tested, when that is known.
-- rocm_version: Of the ROCm that it tested.
select
    c.sha,
    c.kind,
    c.branch,
    c.pr,
    c.parent_sha,
    c.committed_at,
    c.title,
    cast(c.ingested_at is not null and coalesce((
        select min(complete) from _lanes l where l.sha = c.sha and l.vendor != 'other' and not {{ is_aside('l') }}
    ), 0) as integer) as complete,
    c.pruned,
    c.base_sha,
    c.position,
    c.ingested_at,
    c.baseline_sha,
    c.torch_version,
    c.rocm_version
from _commits c
