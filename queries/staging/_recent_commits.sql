-- Each commit that was not pruned, with itself and the 499 before it on its branch.
select c.sha, r.sha as recent_sha, coalesce(r.position, 0) as position
from commits c
cross join commits r on r.sha in (
    select c.sha
    union all
    select * from (
        select sha from commits where branch = c.branch and position < c.position and not pruned order by position desc limit 499
    )
)
where not c.pruned
