-- Which workflow runs did a commit have?
-- One row per run, at its latest attempt.
select id, sha, workflow, event, branch, attempt, status, conclusion, created_at
from _runs
