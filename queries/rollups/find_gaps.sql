-- A side's gaps, and how many tests each loss hides. Leaves the tests that differ from CUDA's in temp.differences.
delete from _gaps where side_id = :side;

delete from _tallies where side_id = :side;

delete from _losses where side_id = :side and cause = 'no_shared_file';

insert into _losses (side_id, cause, job_config, detail, remedy, expected)
select u.side_id, u.cause, u.config, u.detail, u.remedy, l.vendor != 'other'
from _unshared_sides u
cross join _lanes l using (sha, lane)
where u.side_id = :side and u.other_id = (select cuda_id from _sides where id = :side);

create temp table if not exists differences (block_id, slot, test_file, code, cuda_code, status, cuda_status, absent);

delete from temp.differences;

insert into temp.differences
select block_id, slot, test_file, code_a, code_b, status_a, status_b, absent_a
from _compared
where side_a = :side and side_b = cuda_a and not excluded and codes_a is not codes_b and codes_differ;

update _sides
set only_baseline = (select count(*) from temp.differences where status is null and absent = 'MISSED')
where id = :side;

insert into _gaps (side_id, block_id, slot, outcome_id, missed)
select
    :side,
    d.block_id,
    d.slot,
    coalesce(
        case d.status when 'MISSED' then coalesce((
            select outcome_id from _left_out_on_purpose where side_id = :side and block_id = d.block_id and slot = d.slot
        ), (
            select r.outcome_id from _blocks k cross join _group_skips r on r.side_id = :side and r.class_id = k.class_id
            where k.id = d.block_id
        )) else {{ on_side('outcome_id', ':side', 'd') }} end,
        0
    ),
    d.status = 'MISSED'
from temp.differences d
cross join _status_pairs p on p.status_a = d.status and p.status_b = d.cuda_status
where p.is_gap;

-- The UNKNOWN tests of each block, on this side and on CUDA's, with the loss that hides them.
create temp table if not exists hidden (side_id integer, file_name text, module text, flat text, cause text, tests integer);

delete from temp.hidden;

insert into temp.hidden
select
    d.side_id, f.name, f.module, f.flat,
    (
        select cause from _losses
        where id = (select loss_id from _absences where side_id = d.side_id and class_id = k.class_id)
    ),
    d.tests
from (
    select :side as side_id, block_id, count(*) as tests from temp.differences where status = 'UNKNOWN' group by block_id
    union all
    select (select cuda_id from _sides where id = :side), block_id, count(*)
    from temp.differences where cuda_status = 'UNKNOWN' group by block_id
) d
{{ join_block('d.block_id') }};

update _sides
set (unproved, cuda_unproved) = (
    select total(tests * (side_id = :side)), total(tests * (side_id != :side)) from temp.hidden where cause = 'ended_early'
)
where id = :side;

-- The same by each name that a loss may give its file. A loss that names none is counted under ''.
create temp table if not exists hidden_by_name (side_id integer, name text, tests integer, primary key (side_id, name));

delete from temp.hidden_by_name;

insert into temp.hidden_by_name
select side_id, name, sum(tests)
from (
    select rowid, side_id, file_name as name, tests from temp.hidden
    union select rowid, side_id, module, tests from temp.hidden
    union select rowid, side_id, flat, tests from temp.hidden
    union select rowid, side_id, '', tests from temp.hidden
)
group by side_id, name;

-- A loss on CUDA keeps the most that it hides from any of the team's lanes on its own commit.
update _losses
set tests = max(
    iif(side_id = :side, 0, coalesce(tests, 0)),
    coalesce((
        select h.tests from temp.hidden_by_name h
        where h.side_id = _losses.side_id and h.name = coalesce(_losses.test_file, '')
    ), 0)
)
where side_id in (:side, (
    select cuda.id from _sides s cross join _sides cuda on cuda.id = s.cuda_id and cuda.sha = s.sha
    where s.id = :side and not {{ is_aside('s') }}
))
