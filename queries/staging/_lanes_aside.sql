-- The personal lanes that were imported beside the team's results. A question about their commit passes over them unless it
-- names them. A label that holds nothing of the team's has none here: to name it is to ask for its lanes.
-- With `borrows_name`, the team has a lane of that name too, and this one stays out of its history.
select
    l.sha,
    l.lane,
    exists (select 1 from _lanes theirs where theirs.lane = l.lane and not {{ is_personal('theirs') }}) as borrows_name
from _lanes l
cross join _commits c on c.sha = l.sha
where {{ is_personal('l') }} and l.lane != 'cuda'
    and (c.kind != 'import' or exists (select 1 from _team_imports where sha = l.sha))
