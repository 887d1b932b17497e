-- Which files did a run leave upstream?
-- One row per file. `source` is `s3` or `github`; `location` is the key or artifact id there.
select a.source, a.location, a.name, a.run_id, a.job_id, r.sha, a.size, a.expired
from _runs r
cross join _artifacts a on a.run_id = r.id
