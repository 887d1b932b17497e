-- The sites that `parity blame` found. One row per commit and site.
select sha, site, path, line, kind, text, url, author, authored_at, commit_sha, pr, issue_url, owners
from _blamed_gaps
where path is not null
group by sha, site
