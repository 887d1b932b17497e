-- The sides of each lane in _lanes_aside.
select s.id, a.borrows_name from _lanes_aside a cross join _sides s on s.sha = a.sha and s.lane = a.lane
