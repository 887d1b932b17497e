-- The rows of _side_by_side that `blocks_differ` leaves out, counted for each block and status without being unpacked.
select
    a.sha,
    a.lane,
    b.sha as base_sha,
    b.lane as base_lane,
    a.config,
    code.status,
    c.excluded,
    a.subset,
    length(l.codes) - length(replace(l.codes, code.code, '')) as tests
from _sides a
cross join _sides b on b.config = a.config and b.id != a.id
cross join _verdicts va on va.side_id = a.id
cross join _verdicts vb on vb.side_id = b.id and vb.block_id = va.block_id
cross join _lists l on l.id = va.list_id
cross join _lists lb on lb.id = vb.list_id and lb.codes = l.codes
{{ join_block('va.block_id') }}
cross join _codes code on instr(l.codes, code.code)
